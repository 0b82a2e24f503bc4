// The formula format, defined once: files are decoded against it, and the editors' JSON Schema is made from it.
import * as Schema from "effect/Schema"
import { parseDuration } from "../../base/duration.ts"

/** Annotates a table in which any unknown key is an error. */
export const CLOSED: unique symbol = Symbol("closed")
/** Annotates a value with the words that finish "must be …". */
export const EXPECTED: unique symbol = Symbol("expected")

/** Advice, aspects and map rules are each tried on every step. */
const MOST_RULES = 1000

const optional = <A>(schema: Schema.Schema<A>, description: string) =>
  Schema.optionalWith(schema, { exact: true }).annotations({ description })

const such = <A>(schema: Schema.Schema<A>, expected: string, test: (value: A) => boolean, jsonSchema: object) =>
  Schema.filter<Schema.Schema<A>>(test, { [EXPECTED]: expected, jsonSchema })(schema)

const integer = (expected: string, minimum: number, maximum = Number.MAX_SAFE_INTEGER) =>
  such(Schema.Number, expected, (n) => Number.isInteger(n) && n >= minimum && n <= maximum, {
    type: "integer",
    minimum,
    maximum,
  })

const rules = <A>(rule: Schema.Schema<A>) =>
  such(Schema.Array(rule), `a list of at most ${MOST_RULES} rules`, (list) => list.length <= MOST_RULES, {
    maxItems: MOST_RULES,
  })

const Text = Schema.String
const Flag = Schema.Boolean
const Texts = Schema.Array(Text)
const Table = Schema.Record({ key: Text, value: Text })
const Scalar = Schema.Union(Text, Schema.Number, Flag)
const Name = such(Text, "a string that is not empty", (text) => text !== "", { minLength: 1 })
const Count = integer("an integer of 1 or more", 1)
const Duration = such(Text, 'a duration such as "90s"', (text) => /^$|\{/.test(text) || !!parseDuration(text), {})

const Variable = Schema.Struct({
  description: optional(Text, "What the variable is for."),
  default: optional(Scalar, "The value when the caller gives none."),
  required: optional(Flag, "The caller must give a value."),
  enum: optional(Schema.Array(Scalar), "The allowed values."),
  pattern: optional(Text, "A regular expression that the value must match."),
  type: optional(Text, "string, int or bool."),
})

const Check = Schema.Struct({
  max_attempts: Count,
  check: Schema.Struct({
    mode: Name,
    path: optional(Text, "The script that judges an iteration. Exit 0 passes."),
    timeout: optional(Duration, "How long the script may run."),
  }).annotations({ [CLOSED]: true }),
}).annotations({ [CLOSED]: true })

const Retry = Schema.Struct({
  max_attempts: Count,
  on_exhausted: optional(Schema.Literal("hard_fail", "soft_fail"), "soft_fail passes when no attempt is left."),
  backoff: optional(Duration, "The delay before the second attempt. Later delays grow."),
  max_backoff: optional(Duration, "The longest delay."),
})

const Exec = Schema.Struct({
  command: Schema.Union(Name, Texts),
  timeout: optional(Duration, "How long the command may run."),
  cwd: optional(Text, "The working directory."),
  env: optional(Table, "Environment variables to add."),
}).annotations({ [CLOSED]: true })

const Drain = Schema.Struct({
  formula: Name,
  context: optional(Schema.Literal("separate", "shared"), "Run the items all at once, or one at a time."),
  continuation_group: optional(Text, "The group that shared items run in."),
  member_access: optional(Schema.Literal("read", "exclusive"), "exclusive reserves each member for this drain."),
  max_units: optional(integer("an integer from 1 to 100", 1, 100), "The most members to accept."),
  on_item_failure: optional(Schema.Literal("skip_remaining", "continue"), "What follows a failed item."),
  item: optional(Schema.Struct({ single_lane: optional(Flag, "Must be true when shared.") }), "How items run."),
})

const OnComplete = Schema.Struct({
  for_each: Name,
  bond: Name,
  vars: optional(Table, "The bond's variables. Values may use {item}, {item.field} and {index}."),
  parallel: optional(Flag, "Run the items all at once. This is the default."),
  sequential: optional(Flag, "Run the items one after another."),
})

const Gate = Schema.Struct({
  type: optional(Text, "What is awaited: timer, signal, mail or human. A gate of any other type waits to be closed."),
  id: optional(Text, "Which one. For a signal, its name; the default is the step's id."),
  timeout: optional(Text, "How long to wait."),
  on_timeout: optional(Schema.Literal("fail", "continue", "skip"), "What the step does then. The default is fail."),
})

const sharing = {
  key: optional(Text, "Each value has a limit of its own, such as {{tenant}}."),
  name: optional(Text, "Steps that give the same name share the limit, in any formula."),
}

const Concurrency = Schema.Struct({ limit: Count, ...sharing }).annotations({ [CLOSED]: true })
const Rate = Schema.Struct({ limit: Count, per: Duration, ...sharing }).annotations({ [CLOSED]: true })

const loopFields = {
  count: optional(integer('an integer of 1 or more (for a variable, write range = "1..{n}")', 1), "How many times."),
  until: optional(Text, "Ends the loop when it holds after an iteration, such as probe.status == 'complete'."),
  max: optional(Count, "The most iterations of an until loop, which then fails."),
  range: optional(Text, "First and last value, such as 1..{n}."),
  var: optional(Text, "The name under which {name} gives the iteration's value."),
}

const stepFields = {
  id: Name,
  title: optional(Text, "Required, unless the step has expand."),
  description: optional(Text, "Instructions for whoever does the step."),
  description_file: optional(Text, "A file that holds the description."),
  notes: optional(Text, "Further notes."),
  type: optional(Text, "The bead's type. The default is task."),
  priority: optional(integer("an integer from 0 to 4", 0, 4), "0 is the most urgent."),
  tags: optional(Texts, "The bead's labels."),
  labels: optional(Texts, "How a JSON formula spells tags."),
  metadata: optional(Table, "The bead's metadata."),
  assignee: optional(Text, "Who does the step."),
  needs: optional(Texts, "Steps that must end first."),
  depends_on: optional(Texts, "The same as needs."),
  waits_for: optional(Text, "all-children, any-children or children-of(step)."),
  when: optional(
    Schema.Literal("passed", "failed", "always", "finally"),
    "How its needs must have ended for the step to run.",
  ),
  condition: optional(Text, "Keeps the step only if true: {{x}}, !{{x}}, {{x}} == value or {{x}} != value."),
  expand: optional(Text, "An expansion formula whose template replaces the step."),
  expand_vars: optional(Table, "That formula's variables."),
  gate: optional(Gate, "Holds the step until a time, a signal or a person's word."),
  concurrency: optional(Concurrency, "How many workers may run this step at once, over all runs."),
  rate: optional(Rate, "How often workers may start this step, over all runs."),
  exec: optional(Exec, "A command that does the step."),
  retry: optional(Retry, "Tries again after a transient failure."),
  check: optional(Check, "Redoes the step until a script passes it."),
  ralph: optional(Check, "An older spelling of check."),
  timeout: optional(Duration, "How long the check script may run, unless the check says."),
  on_complete: optional(OnComplete, "Expands a formula for each item of the step's output."),
  drain: optional(Drain, "Runs a formula for each member of the input convoy."),
}

export interface StepDocument extends Schema.Struct.Type<typeof stepFields> {
  readonly children?: ReadonlyArray<StepDocument>
  readonly loop?: Schema.Struct.Type<typeof loopFields> & { readonly body: ReadonlyArray<StepDocument> }
}

const Steps = Schema.Array(Schema.suspend((): Schema.Schema<StepDocument> => Step))

const Step: Schema.Schema<StepDocument> = Schema.Struct({
  ...stepFields,
  children: optional(Steps, "Steps under this one."),
  loop: optional(Schema.Struct({ ...loopFields, body: Steps }), "Repeats its body."),
}).annotations({ identifier: "Step" })

const AdviceStep = Schema.Struct({
  id: Name,
  title: optional(Text, "The default is the id. Texts may use {step.id} and {step.title}."),
  description: optional(Text, "Instructions for whoever does the step."),
  type: optional(Text, "The bead's type."),
})

const Advice = Schema.Struct({
  target: Name,
  before: optional(AdviceStep, "A step to run before each target."),
  after: optional(AdviceStep, "A step to run after each target."),
  around: optional(
    Schema.Struct({
      before: optional(Schema.Array(AdviceStep), "Steps to run, in order, before each target."),
      after: optional(Schema.Array(AdviceStep), "Steps to run, in order, after each target."),
    }),
    "Steps on both sides of each target.",
  ),
})

const BondPoint = Schema.Struct({
  id: Name,
  description: optional(Text, "What may be attached here."),
  after_step: optional(Text, "The step before the point."),
  before_step: optional(Text, "The step after the point."),
  parallel: optional(Flag, "Attached work runs beside the step."),
})

const vars = optional(Table, "That formula's variables.")

const Compose = Schema.Struct({
  expand: optional(Schema.Array(Schema.Struct({ target: Name, with: Name, vars })), "Expands one step."),
  map: optional(rules(Schema.Struct({ select: Name, with: Name, vars })), "Expands each step that matches a glob."),
  branch: optional(Schema.Array(Schema.Struct({ from: Name, steps: Texts, join: Name })), "Forks and joins steps."),
  gate: optional(Schema.Array(Schema.Struct({ before: Name, condition: Name })), "Labels a step with a condition."),
  aspects: optional(rules(Name), "Aspect formulas whose advice is applied."),
  bond_points: optional(Schema.Array(BondPoint), "Named places in the graph. They add no steps."),
  hooks: optional(
    Schema.Array(Schema.Struct({ trigger: Name, attach: Name, at: optional(Text, "A bond point."), vars })),
    "Accepted for compatibility. They add no steps.",
  ),
})

const about = { name: optional(Text, "A name to list."), description: optional(Text, "A line to list.") }
const pointcut = { glob: optional(Text, "Ids."), type: optional(Text, "A type."), label: optional(Text, "A label.") }

const Formula = Schema.Struct({
  formula: such(Text, "the formula's name", (text) => text !== "", { minLength: 1 }),
  description: optional(Text, "What the formula does."),
  type: optional(Schema.Literal("workflow", "expansion", "aspect"), "The default is workflow."),
  requires: optional(
    Schema.Struct({ formula_compiler: optional(Text, '">=2.0.0" selects v2.') }).annotations({ [CLOSED]: true }),
    "What the formula needs from the compiler.",
  ),
  contract: optional(Schema.Literal("graph.v2"), "An older way to select v2."),
  extends: optional(Texts, "Formulas to inherit from."),
  vars: optional(Schema.Record({ key: Text, value: Schema.Union(Text, Variable) }), "Defaults, or declarations."),
  steps: optional(Steps, "The work."),
  template: optional(Steps, "An expansion's steps. They may use {target} and {variable}."),
  compose: optional(Compose, "Rules that rearrange the steps."),
  advice: optional(rules(Advice), "Steps to add around others."),
  pointcuts: optional(Schema.Array(Schema.Struct(pointcut)), "Accepted for compatibility. Advice goes by its target."),
  phase: optional(Text, "vapor makes a v1 formula a single bead."),
  pour: optional(Flag, "Makes a bead of each step, whatever the phase."),
  metadata: optional(Schema.Record({ key: Text, value: Schema.Unknown }), "Any data. formula show prints it."),
  catalog: optional(Schema.Struct(about), "How a catalog lists the formula."),
  version: optional(Schema.Unknown, "Ignored."),
  target_required: optional(Schema.Unknown, "Ignored."),
  internal: optional(Schema.Unknown, "Ignored."),
  $schema: optional(Text, "Where an editor finds this schema."),
}).annotations({ title: "Gas City formula" })

export type FormulaDocument = typeof Formula.Type

export const FormulaSyntax: Schema.Schema<FormulaDocument> = Formula
