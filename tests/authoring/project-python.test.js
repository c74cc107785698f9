import { testProjectIn } from "./project.js";

testProjectIn("python");
