//! The meaning of the collectives, written without regard to how they are lowered.

use super::code::Action;
use super::execute::{Machine, Thread};
use super::observer::Access;
use super::program::{Site, scope_of};
use super::undefined::{Cause, Running};
use crate::error::{Error, Result};
use crate::ir::eval::{self, Lanes};
use crate::ir::{Combine, Exchange, Op, Scalar, Scope, Span, Type};

/// What one work-item brings to a collective.
struct Member {
    /// Its id within the scope.
    id: u64,
    operands: Vec<Lanes>,
}

impl<'a> Machine<'a> {
    /// Carries out the operation that a team of threads waits at.
    pub(super) fn complete(&mut self, threads: &mut [Thread<'a>], team: &[usize]) -> Result<()> {
        let leader = &threads[team[team.len() - 1]];
        let (step, code, item) = (leader.step(), leader.frame().code, leader.item);
        if matches!(step.action, Action::Rejoin) {
            return Ok(());
        }
        let (site, function) = (code.site(step), &self.program.module[code.function]);
        let inst = &function[step.value];
        let operands: Vec<Type> = inst.args.iter().map(|&arg| function.ty(arg)).collect();
        let sub_group_size = self.sub_group_size();
        let period = |scope| if scope == Scope::SubGroup { sub_group_size } else { u64::MAX };
        let member = |scope: Scope, thread: &Thread<'_>| Member {
            id: thread.item.local % period(scope),
            operands: inst.args.iter().map(|&arg| thread.lanes(function, arg).into()).collect(),
        };
        let members =
            |scope| team.iter().map(|&index| member(scope, &threads[index])).collect::<Vec<_>>();
        if let Some(scope) = scope_of(inst.op).filter(|_| !matches!(inst.op, Op::GroupCopy(..))) {
            self.observer.synchronised(scope, item);
        }
        let results = match inst.op {
            Op::Barrier(_) => return Ok(()),
            op if !op.is_well_formed_collective(inst.ty, &operands) => {
                let place = self.program.describe(site);
                return Err(Error::invalid(format!("{place} cannot take {operands:?}")));
            }
            Op::GroupCombine(scope, span, how) => combine_all(span, how, inst.ty, &members(scope)),
            Op::GroupExchange(scope, exchange) => {
                let members = members(scope);
                if self.tracks_undefined && exchange == Exchange::Read {
                    self.exchange_origins(threads, team, &members, site);
                }
                exchange_all(exchange, &members, period(scope))
            }
            Op::GroupCopy(scope, element_bytes) => {
                let access = Access::new(site, item, 0, element_bytes.into());
                self.copy_elements(access, &member(scope, leader).operands)?;
                vec![Lanes::new(); team.len()]
            }
            op => unreachable!("{op} does not wait"),
        };
        team.iter().zip(results).for_each(|(&index, lanes)| threads[index].set_result(&lanes));
        Ok(())
    }

    /// Gives each result of an exchange the origins of the value that it reads.
    fn exchange_origins(
        &mut self,
        threads: &mut [Thread<'a>],
        team: &[usize],
        members: &[Member],
        site: Site,
    ) {
        let function = &self.program.module[site.function];
        let passed = function[site.value].args[0];
        for (&reader, member) in team.iter().zip(members) {
            let origins = match find(members, member.operands[1][0]) {
                Some(source) => threads[team[source]].origins_mut(function, passed).to_vec(),
                None => {
                    vec![self.sources.computed(site, Cause::AbsentItem); member.operands[0].len()]
                }
            };
            threads[reader].origins_mut(function, site.value).copy_from_slice(&origins);
        }
    }

    fn copy_elements(&mut self, element: Access, operands: &[Lanes]) -> Result<()> {
        let [to, from, count, to_stride, from_stride] = [0, 1, 2, 3, 4].map(|i| operands[i][0]);
        for index in 0..count {
            self.steps += 1;
            if self.steps > self.step_limit {
                return Err(self.out_of_steps(element.site.function, element.item));
            }
            let address = to.wrapping_add(index.wrapping_mul(to_stride));
            let source = from.wrapping_add(index.wrapping_mul(from_stride));
            if self.tracks_undefined {
                let place = Running { site: element.site, item: element.item };
                self.copy_origins(address, source, element.size, place);
            }
            self.copy(Access { address, ..element }, source)?;
        }
        Ok(())
    }
}

/// Folds one more lane into a total. Of two equal floats the total stays, and a NaN loses.
pub(super) fn combine(how: Combine, scalar: Scalar, total: u64, lane: u64) -> u64 {
    let Some(op) = how.op() else {
        let (old, new) = (eval::decode_float(scalar, total), eval::decode_float(scalar, lane));
        let wins = if how == Combine::FMin { new < old } else { new > old };
        return if wins || old.is_nan() { lane } else { total };
    };
    eval::evaluate_lane(op, scalar, scalar, [total, lane, 0]).expect("the operation is lane-wise")
}

fn combine_all(span: Span, how: Combine, ty: Type, members: &[Member]) -> Vec<Lanes> {
    // Halves are accumulated as floats, and rounded once.
    let wide = if ty.scalar() == Scalar::F16 { Scalar::F32 } else { ty.scalar() };
    let resize = |lane, from, to| match from == to {
        true => lane,
        false => eval::encode_float(to, eval::decode_float(from, lane)),
    };
    let start = Lanes::from_elem(how.identity(wide), ty.lanes());
    let add = |total: Lanes, member: &Member| -> Lanes {
        let lanes = member.operands[0].iter().map(|&lane| resize(lane, ty.scalar(), wide));
        total.iter().zip(lanes).map(|(&total, lane)| combine(how, wide, total, lane)).collect()
    };
    let mut running = vec![start.clone()];
    members.iter().for_each(|member| running.push(add(running[running.len() - 1].clone(), member)));
    let total = |(position, member): (usize, &Member)| match span {
        Span::Reduce => running[members.len()].clone(),
        Span::InclusiveScan => running[position + 1].clone(),
        Span::ExclusiveScan => running[position].clone(),
        Span::Clustered => {
            let size = member.operands[1][0].max(1);
            let cluster = members.iter().filter(|other| other.id / size == member.id / size);
            cluster.fold(start.clone(), add)
        }
    };
    let rounded =
        |total: Lanes| total.iter().map(|&lane| resize(lane, wide, ty.scalar())).collect();
    members.iter().enumerate().map(total).map(rounded).collect()
}

fn find(members: &[Member], id: u64) -> Option<usize> {
    members.binary_search_by_key(&id, |member| member.id).ok()
}

/// Ids wrap at `period`.
fn exchange_all(exchange: Exchange, members: &[Member], period: u64) -> Vec<Lanes> {
    let result = |member: &Member| match exchange {
        // What an absent item passes is undefined. Here it is zero.
        Exchange::Read => find(members, member.operands[1][0] % period)
            .map_or(Lanes::new(), |found| members[found].operands[0].clone()),
        Exchange::Ballot => {
            Lanes::from_elem(members.iter().map(|other| other.operands[0][0] << other.id).sum(), 1)
        }
    };
    members.iter().map(result).collect()
}
