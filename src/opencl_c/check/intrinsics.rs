//! The builtins that no list of overloads describes, because they take any type, a block or a
//! varying number of arguments.

use super::conversions::Purpose;
use super::{Checker, Operand};
use crate::opencl_c::ast::{self, Name};
use crate::opencl_c::builtins;
use crate::opencl_c::language::{Language, Version};
use crate::opencl_c::source_map::Span;
use crate::opencl_c::tree::{Block, Constant, ExprId, ExprKind, Group, Intrinsic};
use crate::opencl_c::types::{Access, Qualified, Space, Type, TypeId, names};

#[derive(Clone, Copy)]
pub(super) enum Special {
    Reinterpret(TypeId),
    Printf,
    /// A floating constant. A NaN takes a string, which must be empty.
    Float(f64, TypeId),
    IsConstant,
    Choose,
    Shuffle,
    /// A load and a store with a hint for caches, which is dropped.
    Load,
    Store,
    Unreachable,
    ToSpace(Space),
    Transfer(Access),
    Reserve(Group, Access),
    Commit(Group, Access),
    PipeQuery(Intrinsic),
    Enqueue,
    /// `takes_range` says whether an `ndrange_t` comes before the block.
    KernelQuery {
        query: fn(Block) -> Intrinsic,
        takes_range: bool,
    },
}

const OF_EVERY_VERSION: &[(&str, Special)] = &[
    ("printf", Special::Printf),
    ("__builtin_printf", Special::Printf),
    ("__builtin_inf", Special::Float(f64::INFINITY, TypeId::DOUBLE)),
    ("__builtin_inff", Special::Float(f64::INFINITY, TypeId::FLOAT)),
    ("__builtin_inff16", Special::Float(f64::INFINITY, TypeId::HALF)),
    ("__builtin_huge_val", Special::Float(f64::INFINITY, TypeId::DOUBLE)),
    ("__builtin_huge_valf", Special::Float(f64::INFINITY, TypeId::FLOAT)),
    ("__builtin_huge_valf16", Special::Float(f64::INFINITY, TypeId::HALF)),
    ("__builtin_nan", Special::Float(f64::NAN, TypeId::DOUBLE)),
    ("__builtin_nanf", Special::Float(f64::NAN, TypeId::FLOAT)),
    ("__builtin_nanf16", Special::Float(f64::NAN, TypeId::HALF)),
    ("__builtin_constant_p", Special::IsConstant),
    ("__builtin_choose_expr", Special::Choose),
    ("__builtin_shufflevector", Special::Shuffle),
    ("__builtin_nontemporal_load", Special::Load),
    ("__builtin_nontemporal_store", Special::Store),
    ("__builtin_unreachable", Special::Unreachable),
    ("__builtin_trap", Special::Unreachable),
];

const OF_VERSION_2: &[(&str, Special)] = {
    use Access::{ReadOnly as Read, WriteOnly as Write};
    const fn query(query: fn(Block) -> Intrinsic, takes_range: bool) -> Special {
        Special::KernelQuery { query, takes_range }
    }
    &[
        ("to_global", Special::ToSpace(Space::Global)),
        ("to_local", Special::ToSpace(Space::Local)),
        ("to_private", Special::ToSpace(Space::Private)),
        ("read_pipe", Special::Transfer(Read)),
        ("write_pipe", Special::Transfer(Write)),
        ("reserve_read_pipe", Special::Reserve(Group::WorkItem, Read)),
        ("reserve_write_pipe", Special::Reserve(Group::WorkItem, Write)),
        ("commit_read_pipe", Special::Commit(Group::WorkItem, Read)),
        ("commit_write_pipe", Special::Commit(Group::WorkItem, Write)),
        ("sub_group_reserve_read_pipe", Special::Reserve(Group::SubGroup, Read)),
        ("sub_group_reserve_write_pipe", Special::Reserve(Group::SubGroup, Write)),
        ("sub_group_commit_read_pipe", Special::Commit(Group::SubGroup, Read)),
        ("sub_group_commit_write_pipe", Special::Commit(Group::SubGroup, Write)),
        ("work_group_reserve_read_pipe", Special::Reserve(Group::WorkGroup, Read)),
        ("work_group_reserve_write_pipe", Special::Reserve(Group::WorkGroup, Write)),
        ("work_group_commit_read_pipe", Special::Commit(Group::WorkGroup, Read)),
        ("work_group_commit_write_pipe", Special::Commit(Group::WorkGroup, Write)),
        ("get_pipe_num_packets", Special::PipeQuery(Intrinsic::PipePackets)),
        ("get_pipe_max_packets", Special::PipeQuery(Intrinsic::PipeCapacity)),
        ("enqueue_kernel", Special::Enqueue),
        ("get_kernel_work_group_size", query(Intrinsic::KernelWorkGroupSize, false)),
        (
            "get_kernel_preferred_work_group_size_multiple",
            query(Intrinsic::KernelPreferredMultiple, false),
        ),
        ("get_kernel_sub_group_count_for_ndrange", query(Intrinsic::KernelSubGroupCount, true)),
        (
            "get_kernel_max_sub_group_size_for_ndrange",
            query(Intrinsic::KernelMaxSubGroupSize, true),
        ),
    ]
};

/// The builtins that the parser knows, because they take a type.
const WITH_SYNTAX: [&str; 4] = [
    "__builtin_astype",
    "__builtin_convertvector",
    "__builtin_offsetof",
    "__builtin_types_compatible_p",
];

fn table(language: &Language) -> impl Iterator<Item = &'static (&'static str, Special)> + use<> {
    let newer = if language.has_version_2_features() { OF_VERSION_2 } else { &[] };
    OF_EVERY_VERSION.iter().chain(newer)
}

pub(super) fn names(language: &Language) -> impl Iterator<Item = &'static str> + use<> {
    table(language).map(|&(name, _)| name)
}

pub(super) fn find(name: &str, language: &Language) -> Option<Special> {
    let listed = || table(language).find(|(known, _)| *known == name).map(|&(_, special)| special);
    reinterpretation(name).map(Special::Reinterpret).or_else(listed)
}

/// The type that `as_float4` or the like gives.
pub(super) fn reinterpretation(name: &str) -> Option<TypeId> {
    match name.strip_prefix("as_")? {
        "size_t" | "uintptr_t" => Some(TypeId::ULONG),
        "ptrdiff_t" | "intptr_t" => Some(TypeId::LONG),
        ty => names::arithmetic_type(ty),
    }
}

pub(super) fn newest_language() -> Language {
    Language { version: Version::V3_1, ..Language::default() }
}

pub(super) fn is_builtin(name: &str, language: &Language) -> bool {
    find(name, language).is_some() || builtins::find(name, language).is_some()
}

/// The answer to `__has_builtin`.
pub(in crate::opencl_c) fn has_builtin(name: &str) -> bool {
    WITH_SYNTAX.contains(&name) || (name.starts_with("__") && is_builtin(name, &newest_language()))
}

impl<'a> Checker<'a> {
    pub(super) fn call_intrinsic(
        &mut self,
        special: Special,
        name: Name,
        sources: &'a [ast::ExprId],
    ) -> Operand {
        let wanted = match special {
            Special::Unreachable => 0,
            Special::Float(value, _) => value.is_nan().into(),
            Special::Reinterpret(_)
            | Special::IsConstant
            | Special::Load
            | Special::ToSpace(_)
            | Special::PipeQuery(_) => 1,
            Special::KernelQuery { takes_range, .. } => 1 + usize::from(takes_range),
            Special::Store | Special::Reserve(..) | Special::Commit(..) => 2,
            Special::Choose => 3,
            Special::Transfer(_) => {
                if sources.len() < 4 {
                    2
                } else {
                    4
                }
            }
            Special::Printf => sources.len().max(1),
            Special::Enqueue => sources.len().max(4),
            Special::Shuffle => sources.len(),
        };
        if !self.has_argument_count(name, wanted, sources.len(), None) {
            return Operand::Value(self.invalid(name.span));
        }
        let span = name.span;
        let result = match special {
            Special::Choose => return self.choose_expression(sources, span),
            Special::Reinterpret(to) => {
                let value = self.value(sources[0]);
                Some(self.reinterpret(value, to, span))
            }
            Special::Printf => Some(self.printf(sources, span)),
            Special::Float(value, ty) => Some(self.special_float(value, ty, sources, span)),
            Special::IsConstant => {
                let value = self.dead_if(true, |this| this.value(sources[0]));
                Some(self.integer(self.as_constant(value).is_some().into(), TypeId::INT, span))
            }
            Special::Shuffle => {
                let values: Vec<ExprId> =
                    sources.iter().map(|&source| self.value(source)).collect();
                values
                    .iter()
                    .all(|&it| !self.is_error(it))
                    .then(|| self.shuffle_vector(&values, span))
            }
            Special::Load => {
                let pointer = self.value(sources[0]);
                let object = self.dereference(pointer, span);
                Some(self.value_of(object, span))
            }
            Special::Store => {
                let pointer = self.value(sources[1]);
                let object = self.dereference(pointer, span);
                let assignment = self.assign(object, sources[0], span);
                Some(self.convert(assignment, TypeId::VOID))
            }
            Special::Unreachable => {
                self.body.is_dead = true;
                Some(self.intrinsic(Intrinsic::Unreachable, Vec::new(), TypeId::VOID, span))
            }
            Special::ToSpace(space) => self.narrow_pointer(space, name, sources[0]),
            Special::Transfer(access) => self.pipe_transfer(access, name, sources),
            Special::Reserve(group, access) => {
                self.pipe(sources[0], name, Some(access)).map(|pipe| {
                    let count = self.argument(sources[1], TypeId::UINT);
                    self.intrinsic(
                        Intrinsic::ReservePipe(group),
                        vec![pipe, count],
                        TypeId::RESERVE_ID,
                        span,
                    )
                })
            }
            Special::Commit(group, access) => {
                self.pipe(sources[0], name, Some(access)).map(|pipe| {
                    let id = self.argument(sources[1], TypeId::RESERVE_ID);
                    self.intrinsic(Intrinsic::CommitPipe(group), vec![pipe, id], TypeId::VOID, span)
                })
            }
            Special::PipeQuery(query) => self
                .pipe(sources[0], name, None)
                .map(|pipe| self.intrinsic(query, vec![pipe], TypeId::UINT, span)),
            Special::Enqueue => self.enqueue(name, sources),
            Special::KernelQuery { query, .. } => self.kernel_query(query, name, sources),
        };
        Operand::Value(result.unwrap_or_else(|| self.invalid(span)))
    }

    pub(super) fn intrinsic(
        &mut self,
        which: Intrinsic,
        arguments: Vec<ExprId>,
        ty: TypeId,
        span: Span,
    ) -> ExprId {
        self.add(ExprKind::Intrinsic(which, arguments), ty, span)
    }

    pub(super) fn argument(&mut self, source: ast::ExprId, ty: TypeId) -> ExprId {
        self.value_as(source, ty, Purpose::Pass(None))
    }

    fn choose_expression(&mut self, sources: &[ast::ExprId], span: Span) -> Operand {
        let (chosen, other) = match self.integer_constant(sources[0], "the first argument") {
            Some(0) => (sources[2], sources[1]),
            Some(_) => (sources[1], sources[2]),
            None => return Operand::Value(self.invalid(span)),
        };
        self.dead_if(true, |this| this.operand(other));
        self.operand(chosen)
    }

    fn special_float(
        &mut self,
        value: f64,
        ty: TypeId,
        sources: &[ast::ExprId],
        span: Span,
    ) -> ExprId {
        let is_plain = |&source: &ast::ExprId| matches!(&self.ast[source].kind, ast::ExprKind::String(text) if matches!(**text, [] | [b'0']));
        if !sources.iter().all(is_plain) {
            return self.fail(span, "the payload of a NaN must be the empty string");
        }
        self.constant(Constant::Float(value), ty, span)
    }

    /// Reports an argument of the wrong kind, unless it had an error already.
    pub(super) fn wrong_argument<T>(
        &mut self,
        name: Name,
        wanted: &str,
        value: ExprId,
    ) -> Option<T> {
        if !self.is_error(value) {
            let (name, ty) = (self.text(name.symbol), self.show(self.ty(value)));
            self.error(self.span(value), format!("'{name}' needs {wanted} here, and not '{ty}'"));
        }
        None
    }

    pub(super) fn generic_pointer(&mut self, pointer: ExprId, pointee: Qualified) -> ExprId {
        let generic = Qualified { space: Some(Space::Generic), ..pointee };
        let generic = self.unit.types.intern(Type::Pointer(generic));
        self.convert(pointer, generic)
    }

    /// `to_global` and its like.
    fn narrow_pointer(&mut self, space: Space, name: Name, source: ast::ExprId) -> Option<ExprId> {
        let pointer = self.value(source);
        let pointee = self.unit.types.pointee(self.ty(pointer));
        let Some(pointee) = pointee.filter(|it| it.space() != Space::Constant) else {
            return self.wrong_argument(name, "a generic pointer", pointer);
        };
        let pointer = self.generic_pointer(pointer, pointee);
        let ty = self.unit.types.intern(Type::Pointer(Qualified { space: Some(space), ..pointee }));
        Some(self.intrinsic(Intrinsic::ToSpace, vec![pointer], ty, name.span))
    }
}
