//! From a chain to one list of cases, of which the first that holds a packet decides.

use ixward_matching::MAX_ROWS;
use ixward_packet::Family;
use ixward_rules::{Chain, Rule, Shape};

use crate::{Error, RuleId, Treatment, region::common};

/// The most steps of comparing rules, which take some seconds. A pair is one, and one more for each range that it reads.
const MAX_STEPS: usize = 1_000_000_000;
/// What a range that is kept counts for, which bounds their memory.
const STEPS_TO_KEEP: usize = 50;

/// Some packets, and the rules that they meet if their connection is new and if it is established.
pub struct Case {
    pub shape: Shape,
    pub paths: [Vec<RuleId>; 2],
}

/// Some packets in some states, and the rules that they have met so far.
struct Partial {
    shape: Shape,
    /// New and established.
    states: [bool; 2],
    path: Vec<RuleId>,
}

struct Budget(usize);

impl Budget {
    fn spend(&mut self, steps: usize) -> Result<(), Error> {
        self.0 = self.0.checked_sub(steps).ok_or(Error::Work)?;
        Ok(())
    }

    /// For one more shape in a list that has `length`.
    fn keep(&mut self, shape: &Shape, length: usize) -> Result<(), Error> {
        if length < MAX_ROWS { self.spend(STEPS_TO_KEEP * further_ranges(shape)) } else { Err(Error::Rows) }
    }
}

/// Beyond the one that each field has.
fn further_ranges(shape: &Shape) -> usize {
    let sets = [&shape.source_port, &shape.destination_port, &shape.length, &shape.protocol, &shape.dscp];
    sets.iter().map(|set| set.bounds().len() - 1).sum()
}

/// The last case holds every packet.
pub fn cases(chain: &Chain, family: Family) -> Result<Vec<Case>, Error> {
    let everything = Rule::default().shape(family).expect("no conditions cannot contradict");
    let mut partials = vec![Partial { shape: everything.clone(), states: [true; 2], path: Vec::new() }];
    let budget = &mut Budget(MAX_STEPS);
    for function in 0..chain.functions.len() {
        partials = through(chain, function, family, partials, budget)?;
    }
    let mut cases = Vec::new();
    for (index, partial) in partials.iter().enumerate() {
        // For the state that it does not decide, the packet goes on down the list.
        let open = partial.states.iter().position(|decides| !decides);
        for later in partials[index..].iter().filter(|later| open.is_none_or(|state| later.states[state])) {
            budget.spend(1 + further_ranges(&partial.shape) + further_ranges(&later.shape))?;
            let Some(shape) = common(&partial.shape, &later.shape) else { continue };
            let is_whole = shape == partial.shape;
            let paths = partial.states.map(|decides| if decides { partial } else { later }.path.clone());
            budget.keep(&shape, cases.len())?;
            cases.push(Case { shape, paths });
            if is_whole {
                break;
            }
        }
        if partial.shape == everything {
            break;
        }
    }
    Ok(cases)
}

/// Divides each partial among a function's rules. The default closes each division, so the order still holds.
fn through(
    chain: &Chain,
    index: usize,
    family: Family,
    partials: Vec<Partial>,
    budget: &mut Budget,
) -> Result<Vec<Partial>, Error> {
    let function = &chain.functions[index];
    let shapes: Vec<_> = function.rules().map(|(rule, _)| rule.shape(family).ok()).collect();
    let ranges: usize = shapes.iter().flatten().map(further_ranges).sum();
    let mut divided = Vec::new();
    for partial in partials {
        let so_far = Treatment::of(chain, &partial.path);
        if so_far.drops {
            divided.push(partial);
            continue;
        }
        budget.spend(ranges + shapes.len() * (1 + further_ranges(&partial.shape) + so_far.pool.len()))?;
        let path = |rule| [&partial.path[..], &[RuleId { function: index, rule }]].concat();
        let mut open = partial.states;
        for (number, ((rule, step), shape)) in function.rules().zip(&shapes).enumerate() {
            let states = [0, 1].map(|state| open[state] && step.established != Some(state == 0));
            let Some(shape) = shape.as_ref().filter(|_| states != [false; 2]) else { continue };
            let Some((shape, takes_whole_pool)) = meeting(&partial.shape, rule, shape, &so_far, family) else {
                continue;
            };
            if !takes_whole_pool {
                return Err(Error::SplitPool(function.conditions.label(number).to_string()));
            }
            if shape == partial.shape {
                open = [0, 1].map(|state| open[state] && !states[state]);
            }
            budget.keep(&shape, divided.len())?;
            divided.push(Partial { shape, states, path: path(Some(number)) });
        }
        if open != [false; 2] {
            divided.push(Partial { path: path(None), states: open, shape: partial.shape });
        }
    }
    Ok(divided)
}

/// Which of `packets` meet a rule once they are rewritten, and whether they do at every address of the pool.
fn meeting(packets: &Shape, rule: &Rule, shape: &Shape, so_far: &Treatment, family: Family) -> Option<(Shape, bool)> {
    if so_far.pool.is_empty() && so_far.port.is_none() {
        return Some((common(packets, shape)?, true));
    }
    let mut shape = shape.clone();
    if let (Some(port), Some(wanted)) = (so_far.port, &rule.destination_port) {
        wanted.contains(port).then_some(())?;
        shape.destination_port = (0..=u16::MAX).into();
    }
    let is_met = |address: &&_| rule.destination.is_none_or(|wanted| wanted.contains(*address));
    let met = so_far.pool.iter().filter(is_met).count();
    if !so_far.pool.is_empty() {
        (met > 0).then_some(())?;
        shape.destination = Rule::default().shape(family).ok()?.destination;
    }
    Some((common(packets, &shape)?, met == so_far.pool.len()))
}
