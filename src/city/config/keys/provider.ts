// The keys of providers, and of the model services that they are pointed at.
import { GUESSWORK, promptMode, SCREEN } from "./agent.ts"
import {
  type Fields,
  about,
  boolean,
  count,
  each,
  environment,
  listOf,
  noEffect,
  oneOf,
  required,
  secret,
  table,
  tables,
  text,
  textMap,
  texts,
} from "./field.ts"

const PATCHABLE: Fields = {
  base: about(
    'What it builds on: "builtin:<preset>", "provider:<name>", either by its bare name, or "" for nothing.',
    text,
  ),
  command: about("The program to run.", text),
  args: about("Replaces the base's arguments.", texts),
  args_append: about("Follows the base's arguments.", texts),
  options_schema_merge: about("Whether options_schema replaces the base's or adds to it.", oneOf("replace", "by_key")),
  prompt_mode: promptMode,
  ready_delay_ms: count,
  accept_startup_dialogs: about("Says yes when the program asks whether to trust its work directory.", boolean),
  env: environment,
  acp_args: texts,
  ...each("acp_command prompt_flag", text),
}

export const PROVIDER: Fields = {
  ...PATCHABLE,
  ...SCREEN,
  ...each("display_name instructions_file", text),
  option_defaults: about("The chosen value of each option.", textMap),
  options_schema: tables({
    key: required(text),
    ...each("label type default", text),
    omit: about("Takes the base's option of this key away.", boolean),
    choices: tables({ ...each("value label", text), flag_args: texts, flag_aliases: listOf(texts) }),
  }),
  print_args: about("The arguments for a single answer. An empty list turns that off.", texts),
  upstream_env: table(each("base_url api_key auth_token", text)),
  ...each("supports_acp supports_hooks", boolean),
  ...each("ready_prompt_prefix path_check resume_flag resume_command session_id_flag", text),
  resume_style: oneOf("flag", "subcommand"),
  ...GUESSWORK,
  ...noEffect("modes are the choices of the option permission_mode", { permission_modes: textMap }),
  ...noEffect("gc forks no conversations", { fork_flag: text }),
  ...noEffect("gc calls no model to title a session", { title_model: text }),
}

export const PROVIDER_PATCH: Fields = {
  name: required(about("The provider to change.", text)),
  ...PATCHABLE,
  env_remove: texts,
  _replace: about("Drops all that the provider set before.", boolean),
}

export const UPSTREAM: Fields = {
  ...each("description base_url base_url_env api_key_env auth_token_env", text),
  ...each("api_key auth_token", secret),
  env: environment,
}
