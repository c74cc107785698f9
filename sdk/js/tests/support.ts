import { defineWorld, type WorldDefinition } from "insula";
import { FakeHost, type FakeHostOptions } from "insula/testing";

export const start = (definition: Partial<WorldDefinition> = {}, options?: FakeHostOptions) =>
  FakeHost.start(defineWorld({ id: "test", ...definition }), options);
