//! Who holds how much of something scarce, and who loses it first.

use std::collections::{BTreeMap, HashMap};
use std::net::{IpAddr, Ipv6Addr};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

struct Member {
    peer: IpAddr,
    weight: usize,
    since: Instant,
    evicted: CancellationToken,
}

#[derive(Default)]
struct Members {
    last_id: u64,
    /// Oldest first.
    by_id: BTreeMap<u64, Member>,
    weight: usize,
}

impl Members {
    fn remove(&mut self, id: u64) -> Option<Member> {
        self.by_id.remove(&id).inspect(|member| self.weight -= member.weight)
    }
}

#[derive(Clone, Default)]
pub struct Crowd(Arc<Mutex<Members>>);

/// Leaves the crowd when it is dropped.
pub struct Place {
    crowd: Crowd,
    id: u64,
}

/// One IPv6 customer has a whole /64.
fn network(peer: IpAddr) -> IpAddr {
    match peer.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() & (u128::MAX << 64)).into(),
        address => address,
    }
}

impl Crowd {
    pub fn join(&self, peer: IpAddr, weight: usize, evicted: &CancellationToken) -> Place {
        let mut members = self.0.lock();
        members.last_id += 1;
        members.weight += weight;
        let id = members.last_id;
        members.by_id.insert(id, Member { peer, weight, since: Instant::now(), evicted: evicted.clone() });
        Place { crowd: self.clone(), id }
    }

    pub fn weight(&self) -> usize {
        self.0.lock().weight
    }

    /// Evicts the oldest member of the network that holds most, once it has had `grace`, and returns its address.
    /// Behind a proxy that is simply the oldest, which an honest caller never gets to be.
    pub fn evict(&self, grace: Duration) -> Option<IpAddr> {
        let mut members = self.0.lock();
        let mut held = HashMap::<IpAddr, usize>::new();
        members.by_id.values().for_each(|member| *held.entry(network(member.peer)).or_default() += member.weight);
        let most = held.values().max();
        let is_next = |member: &Member| member.weight > 0 && held.get(&network(member.peer)) == most;
        let (&id, oldest) = members.by_id.iter().find(|(_, member)| is_next(member))?;
        if oldest.since.elapsed() < grace {
            return None;
        }
        let member = members.remove(id)?;
        member.evicted.cancel();
        Some(member.peer)
    }
}

impl Place {
    pub fn grow(&self, weight: usize) {
        let members = &mut *self.crowd.0.lock();
        if let Some(member) = members.by_id.get_mut(&self.id) {
            member.weight += weight;
            members.weight += weight;
        }
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.crowd.0.lock().remove(self.id);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn the_oldest_of_the_heaviest_network_goes_after_its_grace() {
        let (crowd, grace) = (Crowd::default(), Duration::from_secs(1));
        let peers = ["192.0.2.1", "2001:db8::1", "2001:db8::2"].map(|peer| peer.parse().expect("it is an address"));
        let tokens = peers.map(|_| CancellationToken::new());
        let places: Vec<_> = peers.iter().zip(&tokens).map(|(peer, token)| crowd.join(*peer, 1, token)).collect();
        assert_eq!(crowd.evict(grace), None);

        tokio::time::advance(grace).await;
        assert_eq!(crowd.evict(grace), Some(peers[1]));
        assert_eq!(tokens.each_ref().map(CancellationToken::is_cancelled), [false, true, false]);
        places.iter().for_each(|place| place.grow(10));
        assert_eq!(crowd.weight(), 22);
        drop(places);
        assert_eq!(crowd.weight(), 0);
    }
}
