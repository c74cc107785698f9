//! Search, however far its index has got.

use std::time::{Duration, Instant};

use fastrand::Rng;
use insula_core::{Cursor, Event, EventFilter, Write};

use crate::support::{Db, event, passes, random_event, random_filter};

/// The letters that differ only in case, the usual form first.
const CASES: [&str; 7] = ["aA", "bB", "nN", "éÉ", "σΣς", "οΟ", "жЖ"];
const CASELESS: &str = "e你好天鲸🙂𠀀%_\"'*\\-^:( \n\0\u{1}\u{301}\u{FFFD}\u{FFFF}";

/// Its own table, so that it shares no mistake with the store.
fn same_letter(one: char, other: char) -> bool {
    one == other || CASES.iter().any(|forms| forms.contains(one) && forms.contains(other))
}

fn holds(text: &str, keyword: &[char]) -> bool {
    text.char_indices().any(|(start, _)| {
        let mut rest = text[start..].chars();
        keyword.iter().all(|wanted| rest.next().is_some_and(|found| same_letter(found, *wanted)))
    })
}

struct Trial {
    seed: u64,
    dice: Rng,
    alphabet: Vec<char>,
    events: Vec<Event>,
}

impl Trial {
    fn letters(&mut self, count: usize) -> Vec<char> {
        (0..count).map(|_| self.alphabet[self.dice.usize(..self.alphabet.len())]).collect()
    }

    async fn add(&mut self, db: &Db, count: usize) {
        let known = self.events.len();
        for index in known..known + count {
            let length = self.dice.usize(..30);
            let text = String::from_iter(self.letters(length));
            self.events.push(Event { cursor: index as u64 + 1, ..random_event(&mut self.dice, &text) });
        }
        db.add(self.events[known..].to_vec()).await;
    }

    /// Mostly a part of some text, often its very end, with the case of its letters changed.
    fn keyword(&mut self) -> Vec<char> {
        let length = [1, 1, 2, 2, 3, 4, 6, 28][self.dice.usize(..8)];
        let text: Vec<char> = self.events[self.dice.usize(..self.events.len())].text.chars().collect();
        if text.len() < length || self.dice.u8(..5) == 0 {
            return self.letters(length);
        }
        let start = if self.dice.bool() { text.len() - length } else { self.dice.usize(..=text.len() - length) };
        let mut keyword = Vec::new();
        for letter in &text[start..start + length] {
            let forms: Vec<char> = self.alphabet.iter().copied().filter(|form| same_letter(*form, *letter)).collect();
            keyword.push(forms[self.dice.usize(..forms.len())]);
        }
        keyword
    }

    async fn compare(&mut self, db: &Db, when: &str) {
        let mut found = 0;
        for _ in 0..100 {
            let letters = self.keyword();
            let filter = random_filter(&mut self.dice, self.events.len() as u64, 12);
            let filter = EventFilter { newest_hits: self.dice.bool(), ..filter };
            let limit = [1, 7, 10_000][self.dice.usize(..3)];
            let matching = self.events.iter().filter(|event| passes(event, &filter) && holds(&event.text, &letters));
            let mut scanned: Vec<Cursor> = matching.map(|event| event.cursor).collect();
            if filter.newest_hits {
                scanned.reverse();
            }
            scanned.truncate(limit);
            found += usize::from(!scanned.is_empty());

            let keyword = String::from_iter(letters);
            let searched = db.store.search(keyword.clone(), filter.clone(), limit).await;
            assert_eq!(searched, Ok(scanned), "seed {}, {when}: {keyword:?}, {filter:?}, {limit}", self.seed);
        }
        assert!(found > 25, "seed {}, {when}: only {found} searches had hits", self.seed);
    }
}

#[tokio::test]
async fn search_finds_what_a_scan_finds_before_during_and_after_indexing() {
    for seed in 0..4 {
        let alphabet = CASES.iter().flat_map(|forms| forms.chars()).chain(CASELESS.chars()).collect();
        let mut trial = Trial { seed, dice: Rng::with_seed(seed), alphabet, events: Vec::new() };
        let db = Db::empty().await;
        // So few that the store does not begin to index them unasked.
        trial.add(&db, 150).await;
        trial.compare(&db, "with no index").await;
        db.store.index_all().await.unwrap();
        trial.add(&db, 90).await;
        trial.compare(&db, "with an index that lags").await;

        trial.add(&db, 800).await;
        let (indexed, ()) = tokio::join!(db.store.index_all(), trial.compare(&db, "while indexing"));
        indexed.unwrap();
        trial.compare(&db, "with a whole index").await;
    }
}

/// Virtual time stands still while the database works, so no pause ends in the flood.
#[tokio::test(start_paused = true)]
async fn the_index_steps_back_in_a_flood_and_then_catches_up_by_itself() {
    let db = Db::empty().await;
    db.add((0..10_000).map(|_| event("hay"))).await;
    for _ in 0..20 {
        tokio::join!(db.add([event("more")]), db.add([event("and more")]));
    }
    assert!((1..1000).contains(&db.indexed()), "{} events were indexed while others waited", db.indexed());

    let began = Instant::now();
    while db.indexed() < 10_040 {
        assert!(began.elapsed() < Duration::from_secs(60), "the index stopped at {}", db.indexed());
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

async fn find(db: &Db, keyword: &str) -> Vec<Cursor> {
    db.store.search(keyword.into(), EventFilter::default(), 1000).await.unwrap()
}

#[tokio::test]
async fn keywords_are_literal_and_match_in_any_case_and_script() {
    let texts =
        ["看见鲸鱼", "L'ÉCOLE", "ecole", "ΟΔΟΣ", "100% a_b", "1000 axb", "say \"hi\" OR", "nul\0after", "🙂", "Größe"];
    let cases: [(&str, &[Cursor]); 17] = [
        ("鱼", &[1]),
        ("鲸鱼", &[1]),
        ("鱼鲸", &[]),
        ("école", &[2]),
        ("l'é", &[2]),
        ("ECOLE", &[3]),
        ("οδος", &[4]),
        ("σ", &[4]),
        ("0%", &[5]),
        ("A_B", &[5]),
        ("\"hi\" or", &[7]),
        ("\"", &[7]),
        ("l\0a", &[8]),
        ("after", &[8]),
        ("🙂", &[9]),
        ("GRÖß", &[10]),
        ("e\u{1}", &[]),
    ];
    let db = Db::empty().await;
    db.add(texts.map(event)).await;
    for indexed in [false, true] {
        for (keyword, hits) in cases {
            assert_eq!(find(&db, keyword).await, hits, "{keyword:?}, indexed: {indexed}");
        }
        db.store.index_all().await.unwrap();
    }
}

#[tokio::test]
async fn a_character_that_begins_hundreds_of_different_words_is_found_in_all() {
    let db = Db::empty().await;
    let all = db.add(('一'..).take(250).map(|next| event(&format!("的{next}")))).await;
    db.store.index_all().await.unwrap();

    assert_eq!(find(&db, "的").await, all);
}

#[tokio::test]
async fn cleared_events_are_not_found_and_later_ones_are() {
    let db = Db::empty().await;
    db.add([event("needle"), Event { run: "second".into(), ..event("needle") }]).await;
    db.store.index_all().await.unwrap();
    db.commit([Write::ClearRun("second".into())]).await;
    db.add([event("hay"), event("a needle")]).await;
    assert_eq!(find(&db, "needle").await, [1, 4]);

    let db = db.reopen().await;
    db.store.index_all().await.unwrap();
    assert_eq!(find(&db, "needle").await, [1, 4]);
}
