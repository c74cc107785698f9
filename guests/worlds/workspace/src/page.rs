//! The console page.

use insula_sdk::{Badge, Lamp, LampState, Language, PageContent, process};

use crate::access::level_name;
use crate::paths::ROOT;

pub fn content(running: usize, language: Language) -> PageContent {
    let granted = process::granted().ok();
    let folder = |state| Lamp::new(language.say("Folder", "文件夹"), state);
    let folder = match std::fs::read_dir(ROOT) {
        Ok(_) => folder(LampState::Online),
        Err(why) => folder(LampState::Error).hint(why.to_string()),
    };
    let confinement = |state| Lamp::new(language.say("Confinement", "隔离"), state);
    let confinement = match granted {
        Some(granted) if !granted.enforced => confinement(LampState::Offline).hint(language.say(
            "This system cannot confine commands, so each needs your approval",
            "此系统无法隔离命令，每条命令都需要你批准",
        )),
        _ => confinement(LampState::Online),
    };
    let level = granted.map(|granted| Badge::new(language.say("Level", "级别"), level_name(granted.level)));
    let badges =
        level.into_iter().chain([Badge::new(language.say("In the background", "后台命令"), running)]).collect();
    PageContent { lamps: vec![folder, confinement], badges, ..PageContent::default() }
}
