/** One problem in something that a user wrote. */
export interface Diagnostic {
  readonly severity: "error" | "warning"
  /** What is wrong and, where we can tell, what to write instead. */
  readonly message: string
  readonly file?: string | undefined
  /** From 1. */
  readonly line?: number | undefined
}

/** `formulas/release.toml:14: step "publish" needs "biuld", which does not exist. Did you mean "build"?` */
export const formatDiagnostic = ({ severity, message, file, line }: Diagnostic): string => {
  const place = file === undefined ? "" : `${file}${line === undefined ? "" : `:${line}`}: `
  return `${place}${severity === "warning" ? "warning: " : ""}${message}`
}
