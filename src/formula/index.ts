// The formula compiler. Files become a bundle; a bundle and variables become a plan to run or a recipe to show.
// Everything is synchronous, and throws `InvalidInput` with every problem that it found.
export type { Bundle } from "./bundle.ts"
export { describeBundle } from "./describe.ts"
export { environmentName } from "./placeholders.ts"
export { compileFragment, compilePlan } from "./planner/compile.ts"
export { compileRecipe, type Recipe } from "./recipe/compile.ts"
export { listFormulas } from "./source/layers.ts"
export { bundleOf, loadBundle, loadSource } from "./source/load.ts"
