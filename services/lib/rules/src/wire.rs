//! The one encoding of a rule set, which is what travels to an enclave and what its hash is of.
//!
//! After a version byte come the rules. Each is its conditions, its action and its name. Whatever may be absent starts
//! with a byte that is 0 if it is. Numbers are big-endian.

use std::net::IpAddr;

use ipnet::IpNet;
use sha2::{Digest, Sha256};

use crate::{Action, Fragments, Invalid, Ranges, Rule, RuleSet, Share, TcpFlags};

const VERSION: u8 = 1;

impl RuleSet {
    /// Equal sets give equal bytes.
    pub fn encode(&self) -> Vec<u8> {
        let mut out = vec![VERSION];
        self.rules().iter().for_each(|rule| put_rule(&mut out, rule));
        out
    }

    /// Accepts exactly what [`encode`](Self::encode) makes, and stops at the first rule that is past a limit.
    pub fn decode(bytes: &[u8]) -> Result<Self, Invalid> {
        let mut input = Input(bytes.strip_prefix(&[VERSION]).ok_or(Invalid::Encoding)?);
        let (mut set, mut canonical) = (Self::default(), Vec::new());
        while !input.0.is_empty() {
            let before = input.0;
            let rule = input.rule().ok_or(Invalid::Encoding)?;
            canonical.clear();
            put_rule(&mut canonical, &rule);
            if canonical != before[..before.len() - input.0.len()] {
                return Err(Invalid::Encoding);
            }
            set.push(rule)?;
        }
        Ok(set)
    }
}

impl Rule {
    /// The SHA-256 of the conditions alone. It stays when the rule moves, or gets another name or action.
    pub fn fingerprint(&self) -> [u8; 32] {
        let mut out = Vec::new();
        put_conditions(&mut out, self);
        Sha256::digest(out).into()
    }
}

fn put_rule(out: &mut Vec<u8>, rule: &Rule) {
    put_conditions(out, rule);
    match rule.action {
        Action::Pass => out.push(0),
        Action::Drop => out.push(1),
        Action::DropShare(share) => out.extend([2].into_iter().chain(share.0.to_be_bytes())),
    }
    put_optional(out, rule.name.as_ref(), |out, name| out.extend([name.len() as u8].into_iter().chain(name.bytes())));
}

fn put_conditions(out: &mut Vec<u8>, rule: &Rule) {
    for net in [rule.source, rule.destination] {
        put_optional(out, net, |out, net| {
            put_address(out, net.addr());
            out.push(net.prefix_len());
        });
    }
    for set in rule.numbers() {
        put_optional(out, set.as_ref(), |out, set| {
            out.extend((set.bounds().len() as u16).to_be_bytes());
            out.extend(set.bounds().iter().flat_map(|&(low, high)| [low, high]).flat_map(u16::to_be_bytes));
        });
    }
    put_optional(out, rule.fragment, |out, it| out.extend([it.none, it.first, it.later].map(u8::from)));
    put_optional(out, rule.tcp_flags, |out, flags| out.extend([flags.set, flags.clear]));
}

fn put_optional<T>(out: &mut Vec<u8>, value: Option<T>, put: impl FnOnce(&mut Vec<u8>, T)) {
    out.push(value.is_some().into());
    if let Some(value) = value {
        put(out, value);
    }
}

fn put_address(out: &mut Vec<u8>, address: IpAddr) {
    match address {
        IpAddr::V4(address) => out.extend([4].into_iter().chain(address.octets())),
        IpAddr::V6(address) => out.extend([6].into_iter().chain(address.octets())),
    }
}

struct Input<'a>(&'a [u8]);

impl Input<'_> {
    fn rule(&mut self) -> Option<Rule> {
        let net = |input: &mut Self| IpNet::new(input.address()?, input.byte()?).ok();
        let mut rule = Rule { source: self.optional(net)?, destination: self.optional(net)?, ..Rule::default() };
        for set in rule.numbers_mut() {
            *set = self.optional(Self::ranges)?;
        }
        let fragments =
            |[none, first, later]: [u8; 3]| Fragments { none: none > 0, first: first > 0, later: later > 0 };
        rule.fragment = self.optional(|input| input.take().map(fragments))?;
        rule.tcp_flags = self.optional(|input| input.take().map(|[set, clear]| TcpFlags { set, clear }))?;
        rule.action = match self.byte()? {
            0 => Action::Pass,
            1 => Action::Drop,
            2 => Action::DropShare(Share(self.take().map(u32::from_be_bytes).filter(|&it| it <= Share::WHOLE)?)),
            _ => return None,
        };
        rule.name = self.optional(|input| {
            let length = usize::from(input.byte()?);
            String::from_utf8(input.0.split_off(..length)?.to_vec()).ok()
        })?;
        Some(rule)
    }

    fn optional<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<Option<T>> {
        if self.byte()? == 0 { Some(None) } else { read(self).map(Some) }
    }

    fn ranges(&mut self) -> Option<Ranges> {
        let count = usize::from(self.number()?);
        let (pairs, _) = self.0.split_off(..4 * count)?.as_chunks();
        Some(Ranges::new(pairs.iter().map(|&[a, b, c, d]| u16::from_be_bytes([a, b])..=u16::from_be_bytes([c, d]))))
    }

    fn address(&mut self) -> Option<IpAddr> {
        if self.byte()? == 4 { self.take::<4>().map(IpAddr::from) } else { self.take::<16>().map(IpAddr::from) }
    }

    fn number(&mut self) -> Option<u16> {
        self.take().map(u16::from_be_bytes)
    }

    fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    fn take<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.0.split_off(..N)?.try_into().ok()
    }
}
