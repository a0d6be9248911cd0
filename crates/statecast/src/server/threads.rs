//! Shares a list between threads, if there are several.

/// Runs `work` on equal parts of `items`, each with one of `workers`. The calling thread takes the first.
pub(super) fn share<W: Send, T: Send>(workers: &mut [W], items: &mut [T], work: impl Fn(&mut W, &mut [T]) + Sync) {
    let each = items.len().div_ceil(workers.len()).max(1);
    let mut parts = workers.iter_mut().zip(items.chunks_mut(each));
    #[cfg(feature = "rayon")]
    if parts.len() > 1 {
        return rayon::in_place_scope(|scope| {
            let (own, work) = (parts.next(), &work);
            parts.for_each(|(worker, part)| scope.spawn(move |_| work(worker, part)));
            own.into_iter().for_each(|(worker, part)| work(worker, part));
        });
    }
    parts.by_ref().for_each(|(worker, part)| work(worker, part));
}
