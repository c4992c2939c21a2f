//! What a member is told before its rules run.

use std::{collections::HashSet, fmt};

use ixward_matching::{Bits, Field, Table};
use ixward_packet::Family;
use ixward_rules::Chain;
use serde::Serialize;

/// What a chain costs, and what each party learns of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Cost {
    /// In all functions.
    pub rules: usize,
    /// The tokens of each packet.
    pub masks: usize,
    /// What each processor indexes for each batch.
    pub rows: usize,
    /// What the entry sends each processor for each packet, before sealing.
    pub token_bytes: usize,
    /// What the entry is told for IPv4.
    pub ipv4_masks: Vec<ShownMask>,
    /// And for IPv6.
    pub ipv6_masks: Vec<ShownMask>,
}

/// One mask.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ShownMask {
    /// As in `destination/24 protocol`.
    pub fields: String,
    /// No row uses it. The entry is not told that.
    pub decoy: bool,
}

impl Cost {
    /// Of a chain that compiles to so many rows, under these masks.
    pub fn new(chain: &Chain, rows: usize, ipv4_masks: Vec<ShownMask>, ipv6_masks: Vec<ShownMask>) -> Self {
        let (rules, masks) = (chain.functions.iter().map(|function| function.steps.len()).sum(), ipv4_masks.len());
        Self { rules, masks, rows, token_bytes: 8 * masks, ipv4_masks, ipv6_masks }
    }

    pub(crate) fn of(chain: &Chain, table: &Table) -> Self {
        let used: HashSet<_> = table.rows.iter().map(|row| (row.family, usize::from(row.mask))).collect();
        let shown = |family| {
            let masks = table.masks.iter().enumerate();
            masks
                .map(|(at, mask)| ShownMask {
                    fields: fields(mask.of(family), family),
                    decoy: !used.contains(&(family, at)),
                })
                .collect()
        };
        Self::new(chain, table.rows.len(), shown(Family::V4), shown(Family::V6))
    }
}

fn fields(mask: Bits, family: Family) -> String {
    let named = Field::ALL.into_iter().filter_map(|field| match mask.get(family, field).count_ones() {
        0 => None,
        bits if bits == field.width(family) || field == Field::Fragment => Some(field.name().to_owned()),
        bits => Some(format!("{}/{bits}", field.name())),
    });
    Some(named.collect::<Vec<_>>().join(" ")).filter(|text| !text.is_empty()).unwrap_or("nothing".into())
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const LISTED: usize = 8;
        let Self { rules, masks, rows, token_bytes, .. } = self;
        writeln!(f, "Rules: {rules}. Masks: {masks}. Rows: {rows}.")?;
        writeln!(f, "Each packet costs {token_bytes} bytes to each processor, and 16 from each to the client.")?;
        writeln!(f, "The entry learns the packets and these masks:")?;
        for (family, shown) in [("IPv4", &self.ipv4_masks), ("IPv6", &self.ipv6_masks)] {
            for ShownMask { fields, decoy } in shown.iter().take(LISTED) {
                writeln!(f, "  {family}  {fields}{}", if *decoy { "  (a decoy)" } else { "" })?;
            }
            if shown.len() > LISTED {
                writeln!(f, "  {family}  and {} more", shown.len() - LISTED)?;
            }
        }
        writeln!(
            f,
            "Each processor learns the number and order of the rows, their masks' numbers, and which are hit."
        )?;
        write!(
            f,
            "Neither is given a value or an action, but counts of rows hint at ranges, and a chain's masks at drops."
        )
    }
}
