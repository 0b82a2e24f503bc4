// Go's own text/template, compiled to WebAssembly, is the judge.
import { parse as goRender } from "@evertdespiegeleer/go-template"
import fc from "fast-check"
import { expect, it } from "vitest"
import { parseTemplate, Renderer } from "../../src/template/index.ts"

const DATA = { Name: "wörk/er", Empty: "", Rig: "shop", Odd: "<a href='x'>\t\"&=\u00a0 (~*)" }

const render = (text: string): string => {
  const { body, defined } = parseTemplate(text, "p.md", [])
  return new Renderer(defined, {}).render(body, new Map(Object.entries(DATA)))
}

const agrees = async (text: string): Promise<void> => {
  const outcome = (rendering: Promise<string>) => rendering.catch(() => "an error")
  expect(await outcome((async () => render(text))()), text).toBe(await outcome(goRender(text, DATA)))
}

it.each([
  "a {{- .Rig -}} \n b {{-3}} {{- /* x */ -}} c {{/* y\n */}} }} { {",
  '{{define "a"}}[{{.}}]{{end}}{{template "a" .Rig}}{{template "a"}}{{block "b" .}}{{$.Name}}{{end}}',
  "{{range $k, $v := .}}{{if eq $k `Name`}}{{continue}}{{else if eq $k `Rig`}}{{break}}{{end}}{{$k}}={{$v}};{{end}}",
  "{{$x := 1}}{{range 3}}{{$x = .}}{{$x := 9}}{{end}}{{$x}}{{range 0}}a{{else}}b{{end}}",
  "{{with .Empty}}a{{else with .Rig}}{{.}}{{else}}c{{end}}{{with $y := .Name}}{{len $y}}{{end}}",
  '{{printf "%5s|%-7q|%03d|%+d|%x|%X|%.2f|%e|%t|%v|%c|%%|%.2s|%T" "a" "é\\n" -4 4 "hi" 255 2.5 1234.5 true 1e21 65 "äöü" 1}}',
  '{{printf "%d %s" "a"}} {{printf "%s" 1 "b"}} {{printf "%[2]s %[1]s" "a" "b"}} {{printf "50%"}}',
  "{{html .Odd}} {{js .Odd}} {{urlquery .Odd}} {{print 1 2 `a` 3 nil}} {{println 1 `a`}} {{.}}",
  String.raw`{{'a'}} {{0x1F}} {{017}} {{1_000}} {{1.0}} {{1e-7}} {{"\x41\101\u00e9\"\\"}} {{slice .Rig 1 3}} {{index . "Rig" 0}}`,
  "{{and .Empty (index .Rig 99)}}|{{or .Rig (index .Rig 99)}}|{{.Rig | and 1}}|{{(.).Rig | printf `%s!` | len}}",
  "{{",
  "{{end}}",
  "{{if}}{{end}}",
  "{{if 1}}",
  "{{$x}}",
  "{{nope}}",
  "{{1 2}}",
  "{{nil}}",
  "{{.Rig.X}}",
  "{{break}}",
  '{{template "x"}}',
  "{{eq 1 `1`}}",
  "{{(1}}",
  "{{1)}}",
  "{{/* a */ }}",
  "{{ /* a */}}",
  "{{range .Rig}}{{end}}",
  "{{}}",
  '{{define "a"}}1{{end}}{{define "a"}}2{{end}}',
])("renders %j as Go does", agrees)

it("renders generated templates as Go does", async () => {
  const { body } = fc.letrec<{ text: string; test: string; body: string }>((again) => {
    const call = (name: string, ...parts: Array<fc.Arbitrary<string>>) =>
      fc.tuple(...parts).map((args) => `(${name} ${args.join(" ")})`)
    const action = (inside: fc.Arbitrary<string>) =>
      fc
        .tuple(fc.constantFrom("", " ", "- "), inside, fc.constantFrom("", " ", " -", "\n-"))
        .map((parts) => `{{${parts.join("")}}}`)
    const few = { maxDepth: 3 }
    const block = fc
      .tuple(fc.constantFrom("if", "with"), again("test"), again("body"), fc.option(again("body")))
      .map(([kind, test, yes, no]) => `{{${kind} ${test}}}${yes}${no === null ? "" : `{{- else -}}${no}`}{{end}}`)
    return {
      text: fc.oneof(
        few,
        fc.constantFrom("$.Name", "$.Empty", "$.Rig", "$.Odd", '"x y"', "`}}`", '""'),
        ...["or", "and", "print", 'printf "%s-%q"'].map((name) => call(name, again("text"), again("text"))),
        ...["html", "js", "urlquery"].map((name) => call(name, again("text"))),
      ),
      test: fc.oneof(
        few,
        again("text"),
        call("not", again("test")),
        call("len", again("text")),
        ...["eq", "ne", "lt", "ge"].map((name) => call(name, again("text"), again("text"))),
      ),
      body: fc
        .array(fc.oneof(few, fc.constantFrom("a", " ", "\n", "} ", "é"), action(again("test")), block), {
          maxLength: 4,
        })
        .map((parts) => parts.join("")),
    }
  })
  await fc.assert(fc.asyncProperty(body, agrees), { seed: 6, numRuns: 300 })
})

it("names the line of a mistake, prints nothing for a missing key, and stops a template that never would", () => {
  expect(render("[{{.Missing}}]")).toBe("[]")
  expect(() => render("a\n\n{{ RigName }}")).toThrow('p.md:3: there is no function "RigName". Did you mean .RigName?')
  expect(() => render("a\n{{if 1}}\n{{len 1}}{{end}}")).toThrow("p.md:3: len: it needs a string")
  expect(() => render('{{define "a"}}{{template "a"}}{{end}}{{template "a"}}')).toThrow("more than 100 deep")
  expect(() => render("{{range 99999999999}}{{end}}")).toThrow("more than 1000000 steps")
  expect(() => render('{{$x := "ab"}}{{range 99}}{{$x = print $x $x}}{{end}}')).toThrow("grows past 16 MiB")
})
