import { testProjectIn } from "./project.js";

testProjectIn("js");
