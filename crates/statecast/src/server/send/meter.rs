//! Where one client's bits go, counted only while an observer wants it.

use std::collections::BTreeMap;

use crate::wire::{CallMessage, CallTraffic, Traffic};

#[derive(Debug, Default)]
pub(crate) struct Meter {
    pub(crate) traffic: Traffic,
    /// By the call's index in the schema.
    pub(crate) calls: BTreeMap<u32, CallTraffic>,
}

impl Meter {
    #[cold]
    pub(crate) fn sent(&mut self, message: &CallMessage) {
        let call = self.calls.entry(message.call.0).or_default();
        call.sent += u64::from(!message.is_reply);
        call.bytes_sent += message.to_bytes().len() as u64;
    }

    #[cold]
    pub(crate) fn received(&mut self, message: &CallMessage) {
        let call = self.calls.entry(message.call.0).or_default();
        call.received += u64::from(!message.is_reply);
        call.bytes_received += message.to_bytes().len() as u64;
    }
}
