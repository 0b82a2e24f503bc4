// What each shell runs to complete a word. All ask `gc __complete`, which prints `word<TAB>description` lines.
// Its words are only ever offered, never evaluated.

export const SHELLS = ["bash", "zsh", "fish", "powershell"] as const
export type Shell = (typeof SHELLS)[number]

const SCRIPTS: Readonly<Record<Shell, (ask: string) => string>> = {
  bash: (ask) => `_gc_complete() {
  local line word
  COMPREPLY=()
  while IFS= read -r line; do
    printf -v word %q "\${line%%$'\\t'*}"
    COMPREPLY+=("$word")
  done < <(${ask} "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _gc_complete gc
`,
  zsh: (ask) => `#compdef gc
_gc() {
  local line
  local -a found
  for line in "\${(@f)$(${ask} "\${(@Q)words[2,CURRENT]}" 2>/dev/null)}"; do
    [[ -n $line ]] && found+=("\${\${line//:/\\\\:}/$'\\t'/:}")
  done
  if (( $#found )); then _describe gc found; else _files; fi
}
if [[ $funcstack[1] == _gc ]]; then
  _gc
else
  (( $+functions[compdef] )) || { autoload -U compinit && compinit }
  compdef _gc gc
fi
`,
  fish: (ask) => `function __gc_complete
    set -l words (commandline -opc)
    set -e words[1]
    set -l last (commandline -ct)
    set -l found (${ask} $words "$last" 2>/dev/null)
    if set -q found[1]
        printf '%s\\n' $found
    else
        __fish_complete_path "$last"
    end
end
complete -c gc -e
complete -c gc -f -a '(__gc_complete)'
`,
  // PowerShell has an alias gc of its own, and some versions drop an empty argument.
  powershell: (ask) => `Register-ArgumentCompleter -Native -CommandName gc -ScriptBlock {
    param($word, $ast, $position)
    $words = @($ast.CommandElements | Select-Object -Skip 1 | Where-Object { $_.Extent.StartOffset -lt $position } | ForEach-Object { $_.Extent.Text })
    if ($word -eq '') { $words += ' ' }
    $program = Get-Command gc -CommandType Application | Select-Object -First 1
    & $program ${ask.replace(/^gc /, "").replace(/--$/, "'--'")} @words 2>$null | ForEach-Object {
        $text, $help = $_ -split "\`t", 2
        $typed = if ($text -match '^[\\w./-]+$') { $text } else { "'" + [Management.Automation.Language.CodeGeneration]::EscapeSingleQuotedStringContent($text) + "'" }
        [Management.Automation.CompletionResult]::new($typed, $text, 'ParameterValue', $(if ($help) { $help } else { $text }))
    }
}
`,
}

export const completionScript = (shell: Shell, descriptions: boolean): string =>
  SCRIPTS[shell](`gc __complete ${descriptions ? "" : "--no-descriptions "}--`)
