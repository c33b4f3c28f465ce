//! Path records, which tell a host how to address another, or a group.

use super::route;
use crate::groups::Groups;
use crate::request::{Records, Request};
use crate::selection::{Mask, Scale, Wish, exactly, rate_code};
use crate::view::{View, partition_of};
use crate::wire::{Gid, PathRecord, Refusal, path};
use fabtop_model::Lid;
use fabtop_opensm::PortRole;
use fabtop_subnet::PortAt;

/// Following a route there and back costs about as much as looking at this many records.
const STEPS_PER_PATH: usize = 6;

/// The preference of a path whose LIDs other paths of the pair use too. Lower is better.
const OVERLAPPING: u8 = 2;

/// A service level that is given this lane is dropped.
const MANAGEMENT_VL: u8 = 15;

/// One request for paths.
struct Query<'a> {
    view: &'a View,
    request: &'a Request,
    wanted: PathRecord,
    mask: Mask,
    mtu: Wish,
    rate: Wish,
    lifetime: Wish,
}

pub fn paths(
    view: &View,
    groups: &Groups,
    request: &Request,
    found: &mut Records,
) -> Result<(), Refusal> {
    let wanted: PathRecord = request.record();
    let mask = request.mask();
    let query = Query {
        view,
        request,
        wanted,
        mask,
        mtu: mask.wish(path::MTU, Scale::Mtu, wanted.mtu),
        rate: mask.wish(path::RATE, Scale::Rate, wanted.rate),
        lifetime: mask.wish(path::LIFETIME, Scale::Lifetime, wanted.lifetime),
    };

    if !query.mtu.is_valid() || !query.rate.is_valid() {
        return Err(Refusal::Invalid);
    }
    if mask.has(path::SERVICE_ID_HIGH) != mask.has(path::SERVICE_ID_LOW) {
        return Err(Refusal::InsufficientComponents);
    }

    if mask.has(path::DGID) && wanted.dgid.is_multicast() {
        return query
            .to_group(groups)
            .map_or(Ok(()), |path| found.add(&path));
    }

    let sources = query.sources()?;
    let destinations = query.ends(
        mask.stated(path::DGID, wanted.dgid),
        mask.stated(path::DLID, wanted.dlid.get()),
    )?;

    for &destination in &destinations {
        for &source in &sources {
            query.add_pair(source, destination, found)?;

            // A Get asks for any one path.
            if !request.wants_table() && found.count() > 0 {
                return Ok(());
            }
        }
    }

    Ok(())
}

impl Query<'_> {
    fn sources(&self) -> Result<Vec<PortAt>, Refusal> {
        self.ends(
            self.mask.stated(path::SGID, self.wanted.sgid),
            self.mask.stated(path::SLID, self.wanted.slid.get()),
        )
    }

    /// The ports that one end of the path may be.
    fn ends(&self, gid: Option<Gid>, lid: Option<u16>) -> Result<Vec<PortAt>, Refusal> {
        let view = self.view;
        let by_gid = gid.map(|gid| view.find_gid(gid));
        let by_lid = lid.map(|lid| view.find_lid(lid));

        match (by_gid, by_lid) {
            (None, None) => Ok(view.ends.clone()),
            (Some(None), _) | (_, Some(None)) => Ok(Vec::new()),
            (Some(Some(one)), Some(Some(other))) if one != other => Err(Refusal::Invalid),
            (Some(Some(port)), _) | (_, Some(Some(port))) => Ok(vec![port]),
        }
    }

    fn add_pair(
        &self,
        source: PortAt,
        destination: PortAt,
        found: &mut Records,
    ) -> Result<(), Refusal> {
        found.spend(1)?;

        let is_shown = |port| self.view.shows(self.request.requester, port);
        let pkey = self.pkey(source, destination);
        let Some(pkey) = pkey.filter(|_| is_shown(source) && is_shown(destination)) else {
            return Ok(());
        };

        let count = self.wanted.reversible_and_count & !PathRecord::REVERSIBLE_BIT;
        let mut missing = match self.mask.stated(path::COUNT, count) {
            _ if !self.request.wants_table() => 1,
            Some(count) => usize::from(count),
            None => usize::MAX,
        };

        let slids = self.lids(source, self.mask.stated(path::SLID, self.wanted.slid.get()));
        let dlids = self.lids(
            destination,
            self.mask.stated(path::DLID, self.wanted.dlid.get()),
        );

        // Paths that share no LID come first, since they are the likeliest to share no link.
        let apart = (0..slids.len().min(dlids.len())).map(|index| (index, index));
        let all = (0..slids.len()).flat_map(|from| (0..dlids.len()).map(move |to| (from, to)));

        for (from, to) in apart.chain(all.filter(|(from, to)| from != to)) {
            if missing == 0 {
                break;
            }
            found.spend(STEPS_PER_PATH)?;

            if let Some(mut path) = self.path((source, slids[from]), (destination, dlids[to]), pkey)
            {
                path.preference = if from == to { 0 } else { OVERLAPPING };
                found.add(&path)?;
                missing -= 1;
            }
        }

        Ok(())
    }

    fn lids(&self, port: PortAt, stated: Option<u16>) -> Vec<Lid> {
        match stated {
            Some(lid) => vec![Lid(lid)],
            None => self.view.subnet[port].lids().collect(),
        }
    }

    fn pkey(&self, source: PortAt, destination: PortAt) -> Option<u16> {
        match self.mask.stated(path::PKEY, self.wanted.pkey.get()) {
            Some(pkey) => self
                .view
                .can_talk_in(source, destination, pkey)
                .then_some(pkey),
            None => self.view.shared_key(source, destination),
        }
    }

    fn path(
        &self,
        source: (PortAt, Lid),
        destination: (PortAt, Lid),
        pkey: u16,
    ) -> Option<PathRecord> {
        let Query {
            view, wanted, mask, ..
        } = *self;

        let mut capacity = route::follow(view, source.0, destination.1)?;
        let back = route::follow(view, destination.0, source.1);

        if mask.has(path::REVERSIBLE)
            && wanted.reversible_and_count & PathRecord::REVERSIBLE_BIT != 0
        {
            capacity = capacity.and(back?);
        }

        let mtu = self.mtu.best_within(capacity.mtu)?;
        let is_reversible = back.is_some_and(|back| back.mtu >= mtu);

        let is_loopback = source.0 == destination.0;
        let lifetime = if is_loopback {
            0
        } else {
            view.options.subnet_timeout
        };

        let mut path = PathRecord {
            dgid: view.gid(destination.0),
            sgid: view.gid(source.0),
            dlid: destination.1.0.into(),
            slid: source.1.0.into(),
            reversible_and_count: if is_reversible {
                PathRecord::REVERSIBLE_BIT
            } else {
                0
            },
            pkey: pkey.into(),
            qos_class_and_sl: u16::from(self.sl(source, destination, pkey)?).into(),
            mtu: exactly(mtu),
            rate: exactly(self.rate.best_within(rate_code(capacity.gbps))?),
            lifetime: exactly(self.lifetime.best_within(lifetime)?),
            ..PathRecord::default()
        };

        self.repeat_free_choices(&mut path);
        Some(path)
    }

    /// Only the engine's level keeps its routes free of credit loops, so no wish goes before it.
    fn sl(&self, source: (PortAt, Lid), destination: (PortAt, Lid), pkey: u16) -> Option<u8> {
        let view = self.view;
        let stated = self.mask.stated(path::SL, self.wanted.sl());

        if let Some(needed) = route::engine_sl(view, source, destination) {
            return stated.is_none_or(|sl| sl == needed).then_some(needed);
        }
        if !view.options.qos {
            return Some(stated.unwrap_or(0));
        }

        let of_partition = view.partitions.find(pkey).map(|partition| partition.sl);
        let sl = stated.or(of_partition).unwrap_or(0);

        let drops = |role| view.options.sl2vl(role)[usize::from(sl)] == MANAGEMENT_VL;
        (!drops(PortRole::Adapter) && !drops(PortRole::SwitchExternal)).then_some(sl)
    }

    /// Within one subnet these fields change nothing, so the requester gets what it has stated.
    fn repeat_free_choices(&self, path: &mut PathRecord) {
        let Query { wanted, mask, .. } = *self;

        if mask.has(path::SERVICE_ID_LOW) {
            path.service_id = wanted.service_id;
        }
        if mask.has(path::SGID) {
            path.sgid = wanted.sgid;
        }
        if mask.has(path::DGID) {
            path.dgid = wanted.dgid;
        }
        if mask.has(path::TRAFFIC_CLASS) {
            path.traffic_class = wanted.traffic_class;
        }

        for (component, bits) in [
            (path::RAW_TRAFFIC, PathRecord::RAW_TRAFFIC_BIT),
            (path::FLOW_LABEL, PathRecord::FLOW_LABEL_BITS),
            (path::HOP_LIMIT, PathRecord::HOP_LIMIT_BITS),
        ] {
            if mask.has(component) {
                path.flow_and_hops |= wanted.flow_and_hops.get() & bits;
            }
        }
    }

    /// The path to a group is the group's own description.
    fn to_group(&self, groups: &Groups) -> Option<PathRecord> {
        let Query {
            view, wanted, mask, ..
        } = *self;
        let group = groups.find(wanted.dgid)?;
        let pkey = group.pkey.get();

        let names_source = mask.has(path::SGID) || mask.has(path::SLID);
        let source = if names_source {
            *self.sources().ok()?.first()?
        } else {
            self.request.requester
        };
        view.key_in(self.request.requester, pkey)?;
        view.key_in(source, pkey)?;

        let stated_partition = mask.stated(path::PKEY, partition_of(wanted.pkey.get()));
        let fits = view.shows(self.request.requester, source)
            && stated_partition.is_none_or(|stated| stated == partition_of(pkey))
            && (!mask.has(path::DLID) || wanted.dlid == group.mlid)
            && (!mask.has(path::SL) || wanted.sl() == group.sl())
            && self.mtu.accepts(group.mtu)
            && self.rate.accepts(group.rate)
            && self.lifetime.accepts(group.lifetime);

        let flow_and_hops = PathRecord::FLOW_LABEL_BITS | PathRecord::HOP_LIMIT_BITS;
        fits.then(|| PathRecord {
            dlid: group.mlid,
            flow_and_hops: (group.sl_flow_and_hops.get() & flow_and_hops).into(),
            traffic_class: group.traffic_class,
            reversible_and_count: 1,
            pkey: group.pkey,
            qos_class_and_sl: u16::from(group.sl()).into(),
            mtu: group.mtu,
            rate: group.rate,
            lifetime: group.lifetime,
            ..wanted
        })
    }
}
