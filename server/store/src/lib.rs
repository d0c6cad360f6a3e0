//! What Ferry keeps on disk: the journal, the private repository, and the locks on them.

mod checkout;
mod copy;
mod database;
pub mod folder;
mod journal;
mod lock;
mod merge;
mod repo;

pub use checkout::{Checkout, History, blob_id, checked_out, checked_out_branch};
pub use database::damaged;
pub use journal::Journal;
pub use lock::Lock;
pub use merge::{Merged, merge};
pub use repo::Repo;
