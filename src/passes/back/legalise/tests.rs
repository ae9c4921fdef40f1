//! Snapshots of the legaliser.
