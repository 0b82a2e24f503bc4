import type { Diagnostic } from "../../base/diagnostic.ts"
import { InvalidInput, isGcError } from "../../base/errors.ts"
import type { Roster } from "../config/agents.ts"
import { checkCity } from "../config/check/city.ts"

/** A config that is fit to be served, with its warnings. */
export const checkedCity = (
  path: string,
): { readonly roster: Roster; readonly warnings: ReadonlyArray<Diagnostic> } => {
  const { roster, diagnostics } = checkCity(path)
  const errors = diagnostics.filter(({ severity }) => severity === "error")
  if (!roster || errors.length > 0) throw new InvalidInput(errors)
  return { roster, warnings: diagnostics }
}

/** Why the files, as they are now, would be refused. */
export const configError = (path: string): string | undefined => {
  try {
    return void checkedCity(path)
  } catch (error) {
    if (isGcError(error)) return error.message
    throw error
  }
}
