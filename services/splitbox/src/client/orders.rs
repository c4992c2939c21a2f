//! The changes that a member has asked for, which the driver takes one at a time.

use std::sync::Arc;

use tokio::sync::{mpsc, oneshot};
use tonic::Status;

use super::rules::Compiled;

/// Each may hold a table.
const WAITING_ORDERS: usize = 8;

pub struct Order {
    /// With none, it is to stop.
    pub rules: Option<Arc<Compiled>>,
    pub answer: oneshot::Sender<Result<(), String>>,
}

pub struct Orders(mpsc::Sender<Order>);

impl Orders {
    /// With the driver's end.
    pub fn new() -> (Self, mpsc::Receiver<Order>) {
        let (orders, ordered) = mpsc::channel(WAITING_ORDERS);
        (Self(orders), ordered)
    }

    /// Waits for the driver's answer.
    pub async fn place(&self, rules: Option<Arc<Compiled>>) -> Result<(), Status> {
        let (answer, answered) = oneshot::channel();
        let is_full = |_| Status::failed_precondition(format!("{WAITING_ORDERS} changes are waiting: try again"));
        self.0.try_send(Order { rules, answer }).map_err(is_full)?;
        answered.await.map_err(|error| Status::internal(error.to_string()))?.map_err(Status::failed_precondition)
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn only_so_many_changes_wait() {
        let (orders, mut ordered) = Orders::new();
        let refusal = || orders.place(None).now_or_never().and_then(Result::err);
        assert!((0..WAITING_ORDERS).all(|_| refusal().is_none()));
        assert_eq!(refusal().unwrap().message(), "8 changes are waiting: try again");
        assert!(ordered.try_recv().is_ok() && refusal().is_none());
    }
}
