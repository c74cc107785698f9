//! The keys by which rooms are routed into conversations. They are stored, so their form must never change.

use crate::{Room, RoomKind};

type Fold = fn(&str) -> String;

fn group_key(id: &str, fold: Fold) -> String {
    // A conversation's id would have to escape the usual mark of an IRC channel. Each other name keeps a mark.
    let id = id.strip_prefix('#').filter(|rest| rest.starts_with(char::is_alphanumeric)).unwrap_or(id);
    format!("group.{}", fold(id))
}

/// Of the room alone, whatever it shares its readers with.
pub fn own_key(room: &Room, fold: Fold) -> String {
    match (room.kind, &room.account) {
        (RoomKind::Group, _) => group_key(&room.id, fold),
        (RoomKind::Direct, None) => format!("person.{}", fold(&room.id)),
        (RoomKind::Direct, Some(account)) => format!("person.{}@{}", fold(&room.id), fold(account)),
    }
}

/// The room after which a room's conversation is named and keyed.
pub fn home_of(room: &Room) -> &Room {
    room.read_with.as_deref().unwrap_or(room)
}

/// Whether the key is that of a private room with this id, under whatever account.
pub fn is_of_person(key: &str, id: &str, fold: Fold) -> bool {
    key.split('@').next() == Some(&own_key(&Room::direct(id, ""), fold))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_rooms_have_one_key() {
        let logged_in = Room { account: Some("Ann".into()), ..Room::direct("ann", "") };
        let groups = ["#Ann", "##ann", "&ann", "#&ann", "-1", "1"].map(|id| Room::group(id, ""));
        let rooms = groups.into_iter().chain([Room::direct("1", ""), Room::direct("ANN", ""), logged_in]);
        let keys: Vec<_> = rooms.map(|room| own_key(&room, str::to_ascii_lowercase)).collect();

        let groups = "group.ann group.##ann group.&ann group.#&ann group.-1 group.1";
        assert_eq!(keys.join(" "), format!("{groups} person.1 person.ann person.ann@ann"));
    }
}
