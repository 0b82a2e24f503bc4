// The two grammars of conditions: a step's, over variables, and a loop's or gate's, over the state of a run.

export interface StepCondition {
  readonly variable: string
  readonly holds: (value: string) => boolean
}

const FALSE = /^(|false|0|no|off)$/i

export const parseStepCondition = (text: string): StepCondition | undefined => {
  const [, negated, variable, operator, operand] =
    /^(!?)\{\{(\w+)\}\}(?:\s*([=!]=)\s*(\S.*))?$/s.exec(text.trim()) ?? []
  if (variable === undefined || (negated && operator)) return undefined
  if (operand === undefined) return { variable, holds: (value) => FALSE.test(value) === Boolean(negated) }
  const wanted = /^(["'])(.*)\1$/s.exec(operand)?.[2] ?? operand
  return { variable, holds: (value) => (value === wanted) === (operator === "==") }
}

const COMPARISON = /^[\w.-]+\s*(?:[=!]=|[<>]=?|=)\s*\S/
const AGGREGATE = /^(?:children|descendants|steps)\([\w.-]+\)\.(?:all|any|count)\((.+)\)/s
const FILE_TEST = /^file\.exists\(["'].+["']\)$/

export const isRunCondition = (text: string): boolean =>
  FILE_TEST.test(text.trim()) || COMPARISON.test((AGGREGATE.exec(text.trim())?.[1] ?? text).trim())

export const RUN_CONDITION_FORM = `a test of the run, such as "probe.status == 'complete'"`
