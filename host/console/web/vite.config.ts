import { defineConfig } from "vite";
import description from "../../../docs/openapi.json";

export default defineConfig({
  define: { DESCRIBED_LIMITS: JSON.stringify(description["x-limits"]) },
  build: {
    target: "es2022",
    // The content security policy allows data: URLs for images only.
    assetsInlineLimit: 0,
    modulePreload: { polyfill: false },
    reportCompressedSize: false,
  },
});
