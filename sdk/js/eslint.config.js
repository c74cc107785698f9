// `npm run lint` runs this from the repository's root, so that it covers the plugins that are written with the SDK.

import js from "@eslint/js";
import ts from "typescript-eslint";

export default ts.config(
  { ignores: ["**/.insula", "**/generated.ts"] },
  js.configs.recommended,
  { rules: { eqeqeq: "error" } },
  { files: ["**/*.{js,mjs}"], languageOptions: { globals: { console: "readonly", process: "readonly" } } },
  {
    files: ["**/*.ts"],
    extends: ts.configs.recommendedTypeChecked,
    languageOptions: { parserOptions: { project: "tsconfig.json", tsconfigRootDir: import.meta.dirname } },
    rules: {
      // An `async` function with no `await` still turns what it throws into a rejection.
      "@typescript-eslint/require-await": "off",
      // The SDK logs a rejection in a timer's or a listener's callback.
      "@typescript-eslint/no-misused-promises": ["error", { checksVoidReturn: { arguments: false } }],
      "@typescript-eslint/no-floating-promises": [
        "error",
        { allowForKnownSafeCalls: [{ from: "package", name: "test", package: "node:test" }] },
      ],
    },
  },
);
