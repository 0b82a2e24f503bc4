// The grammar of a step's `condition`, which is over variables.

export interface StepCondition {
  readonly variable: string
  readonly holds: (value: string) => boolean
}

const FALSE = /^(|false|0|no|off)$/i

export const unquote = (text: string): string => /^(["'])(.*)\1$/s.exec(text)?.[2] ?? text

export const parseStepCondition = (text: string): StepCondition | undefined => {
  const [, negated, variable, operator, operand] =
    /^(!?)\{\{(\w+)\}\}(?:\s*([=!]=)\s*(\S.*))?$/s.exec(text.trim()) ?? []
  if (variable === undefined || (negated && operator)) return undefined
  if (operand === undefined) return { variable, holds: (value) => FALSE.test(value) === Boolean(negated) }
  const wanted = unquote(operand)
  return { variable, holds: (value) => (value === wanted) === (operator === "==") }
}
