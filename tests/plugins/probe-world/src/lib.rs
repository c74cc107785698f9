//! The probe as a World. Tests replace its manifest to try other grants.

use insula_sdk::*;

probe::plugin!(World, "act");

export_world!(World, "id = \"probe\"\nsettings = { type = \"object\" }\n");
