//! What a store holds, as plain values: ids, what each source says, and the issue that this adds
//! up to. Nothing here touches a file. The serde names are the store's and the export's format.

mod commit;
mod decision;
mod fact;
mod fix;
pub(crate) mod format_1;
pub(crate) mod format_2;
mod id;
mod issue;
mod item;
pub(crate) mod links;
mod merge;
mod report;
mod run;
mod sighting;
mod source;
mod subject;
pub(crate) mod versions;

pub use commit::{FixCommit, History};
pub(crate) use decision::{AddedLog, Dismissal};
pub use fact::{Fact, Gap, GapCause, Note, Unfinished};
pub use id::IssueId;
pub(crate) use id::page_of;
pub use issue::{Issue, Summary};
pub(crate) use item::ItemKey;
pub use report::{Origin, Report, Resolution, State, Status};
pub use run::{Build, Pane, Run, ShortLink};
pub use sighting::{Place, Sighting};
pub use source::{Source, SourceKind};
