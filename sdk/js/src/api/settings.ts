import { host } from "../platform.js";
import { type JsonSchema, jsonSchemaOf, type Schema, validated } from "../schema.js";

export interface Settings<T> {
  readonly jsonSchema: JsonSchema;
  /** The operator's present settings, with the defaults filled in. */
  get(): T;
}

/** Declares the settings. Give the result to the plugin's `settings`, and the console has a form for them. */
export function defineSettings<T>(schema: Schema<T>): Settings<T> {
  return {
    jsonSchema: jsonSchemaOf(schema, "the settings"),
    get() {
      const checked = schema["~standard"].validate(host().mount.settings());
      if ("then" in checked) throw new TypeError("the settings' schema cannot have asynchronous checks");
      return validated(checked, "the settings do not fit");
    },
  };
}
