//! The number by which rows refer to their conversation. Only its own row has a guest's id.

use std::fmt::{self, Display};
use std::ops::Range;

use insula_core::ConversationId;
use rusqlite::types::{Assign, FromSql, FromSqlResult, Type, ValueRef};
use rusqlite::{Connection, Error, OptionalExtension, Row, ToSql};

use super::error::Sql;

/// Where each conversation counts its own rows, an id is its number and then this many bits of that count.
pub const COUNT_BITS: u32 = 32;
pub const LAST_COUNT: i64 = (1 << COUNT_BITS) - 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Number(i64);

impl Number {
    pub const MAIN: Self = Self(0);
    /// In the ledger.
    pub const ERASED: Self = Self(-1);
    /// No row has it.
    const NOBODY: Self = Self(-2);

    pub fn find(db: &Connection, id: &ConversationId) -> Sql<Option<Self>> {
        if id.is_main() {
            return Ok(Some(Self::MAIN));
        }
        let mut statement = db.prepare_cached("SELECT number FROM conversations WHERE id = ?")?;
        statement.query_one([id.as_str()], |row| row.get(0)).optional()
    }

    /// For reading: a guest that does not exist gets a number that finds nothing.
    pub fn of(db: &Connection, id: &ConversationId) -> Sql<Self> {
        Ok(Self::find(db, id)?.unwrap_or(Self::NOBODY))
    }

    pub fn is_guest(self) -> bool {
        self.0 > 0
    }

    /// The ids of its rows lie strictly between these.
    pub fn ids(self) -> Range<i64> {
        let first = self.0 << COUNT_BITS;
        first..first + LAST_COUNT
    }

    /// The same, as a query's values.
    pub fn bounds(self) -> [i64; 2] {
        [self.ids().start, self.ids().end]
    }

    pub fn id_of(self, count: u64) -> Sql<i64> {
        let id = self.ids().start.checked_add_unsigned(count).filter(|id| self.ids().contains(id));
        id.ok_or(Error::IntegralValueOutOfRange(0, LAST_COUNT))
    }
}

impl Display for Number {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        Display::fmt(&self.0, out)
    }
}

impl ToSql for Number {
    fn to_sql(&self, to: Assign) -> Sql<()> {
        self.0.to_sql(to)
    }
}

impl FromSql for Number {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        value.as_i64().map(Self)
    }
}

impl From<Number> for rusqlite::types::Value {
    fn from(number: Number) -> Self {
        number.0.into()
    }
}

/// A null column reads as `main`.
pub fn read_id(row: &Row, column: usize) -> Sql<ConversationId> {
    let parsed = row.get_ref(column)?.as_str_or_null()?.map_or(Ok(ConversationId::MAIN), ConversationId::parse);
    parsed.map_err(|why| Error::FromSqlConversionFailure(column, Type::Text, why.message.into()))
}
