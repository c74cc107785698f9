import type description from "../../../../../docs/openapi.json";

/** vite.config.ts puts this part of the API's description in its place, and leaves the rest out of the app. */
declare const DESCRIBED_LIMITS: (typeof description)["x-limits"];

/** The host's defaults and limits. */
export const LIMITS = DESCRIBED_LIMITS;
