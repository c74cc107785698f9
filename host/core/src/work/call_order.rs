use super::draft::Part;
use crate::mounts::table::{Offered, ToolTable};
use crate::schema::arguments::check_arguments;
use crate::types::{Call, Result, markers};

/// The calls of one response, in order.
#[derive(Default)]
pub(crate) struct CallOrder {
    skipping: Option<&'static str>,
}

impl CallOrder {
    /// Answers every later call with this, unless there is already a reason to skip them.
    pub fn skip_rest(&mut self, why: &'static str) {
        self.skipping.get_or_insert(why);
    }

    /// The tool to run, or the result to give instead.
    pub fn admit<'t>(&mut self, part: &Part, call: &Call, table: &'t ToolTable) -> Result<&'t Offered, String> {
        if !part.closed {
            self.skip_rest(markers::AFTER_INCOMPLETE);
            return Err(markers::INCOMPLETE.into());
        }
        if let Some(why) = self.skipping {
            return Err(why.into());
        }
        let offered = table.find(&call.name).ok_or_else(|| markers::unknown_tool(&call.name))?;
        if offered.tool.barrier {
            self.skip_rest(markers::AFTER_BARRIER);
        }
        check_arguments(&call.arguments).map_err(markers::bad_arguments)?;
        Ok(offered)
    }
}
