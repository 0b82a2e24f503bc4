import fc from "fast-check"
import { describe, expect, it } from "vitest"
import { bundleOf, compilePlan, compileRecipe } from "../../src/formula/index.ts"
import type { PlanStep } from "../../src/formula/plan.ts"
import { CHECK, errorsOf, expansion, step, V2, workflow } from "./build.ts"

const RUNS = { seed: 7, numRuns: 300 }
const fork = expansion("fork", [step("{target}.left"), step("{target}.right")])

const SHAPES: ReadonlyArray<(id: string) => object> = [
  () => ({}),
  () => ({ condition: "{{off}}" }),
  () => ({ expand: "fork" }),
  () => ({ gate: { type: "human" } }),
  () => ({ retry: { max_attempts: 2 } }),
  () => ({ on_complete: { for_each: "output.x", bond: "fork" } }),
  () => ({ loop: { count: 2, body: [step("x", { expand: "fork" }), step("y", { condition: "{{off}}" }), step("z")] } }),
  (id) => ({ children: [step(`${id}x`), step(`${id}y`, { loop: { count: 2, body: [step("z")] } })] }),
  (id) => ({ check: CHECK, children: [step(`${id}x`), step(`${id}y`, { needs: [`${id}x`] })] }),
]

/** Step `s<i>` needs only steps of a lower number, and the steps are written in any order. */
const graphs = fc
  .array(
    fc.record({ shape: fc.constantFrom(...SHAPES), picks: fc.array(fc.nat(), { maxLength: 3 }), rank: fc.nat() }),
    {
      minLength: 1,
      maxLength: 9,
    },
  )
  .map((nodes) => nodes.map((node, i) => ({ ...node, i, needs: i === 0 ? [] : node.picks.map((pick) => pick % i) })))

const closure = <A>(pairs: ReadonlyArray<readonly [A, ReadonlyArray<A>]>): Map<A, Set<A>> => {
  const before = new Map<A, Set<A>>()
  for (const [item, needs] of pairs) before.set(item, new Set(needs.flatMap((need) => [need, ...before.get(need)!])))
  return before
}

const ownerOf = ({ ref }: PlanStep): number => Number(/s(\d)/.exec(ref)![1])

describe("for any formula", () => {
  it("one step's parts wait for all of another's exactly when the first needs the second", () => {
    const property = fc.property(graphs, (nodes) => {
      const written = nodes.toSorted((a, b) => a.rank - b.rank)
      const steps = written.map(({ i, shape, needs }) =>
        step(`s${i}`, { ...shape(`s${i}`), needs: needs.map((n) => `s${n}`) }),
      )
      const bundle = workflow(steps, {}, fork)
      const plan = compilePlan(bundle)
      const wanted = closure(nodes.map(({ i, needs }) => [i, needs]))
      const got = closure(plan.steps.map(({ ref, needs }) => [ref, needs]))
      expect(got.size).toBe(plan.steps.length)
      const wrong = plan.steps.flatMap((a) =>
        plan.steps.filter(
          (b) => ownerOf(a) !== ownerOf(b) && got.get(a.ref)!.has(b.ref) !== wanted.get(ownerOf(a))!.has(ownerOf(b)),
        ),
      )
      expect(wrong).toEqual([])
      expect(compilePlan(JSON.parse(JSON.stringify(bundle)))).toEqual(plan)
      expect(compileRecipe(bundle).warnings).toEqual([])
    })
    fc.assert(property, RUNS)
  })

  it("a value of the wrong shape is refused with a message, and never crashes the compiler", () => {
    const stepKeys =
      "id title needs children loop gate retry check exec drain on_complete metadata expand when condition"
    const topKeys = "formula vars extends compose advice template requires metadata"
    const nested = fc.constantFrom(..."body count range command check map branch aspects target id default".split(" "))
    const junk = fc.oneof(
      fc.jsonValue(),
      fc.dictionary(nested, fc.jsonValue()),
      fc.array(fc.dictionary(nested, fc.jsonValue())),
    )
    const table = (keys: string) => fc.dictionary(fc.constantFrom(...keys.split(" ")), junk, { maxKeys: 2 })
    const property = fc.property(table(topKeys), table(stepKeys), (top, more) => {
      errorsOf(() => {
        const bundle = bundleOf({ formula: "f", ...V2, steps: [step("a", more)], ...top })
        return [compileRecipe(bundle), compilePlan(bundle)]
      })
    })
    fc.assert(property, RUNS)
  })
})
