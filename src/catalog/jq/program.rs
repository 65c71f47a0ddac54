//! Compiles a program with only the built-ins that it uses, and with guards on what can grow without a step.

use std::{collections::HashSet, mem::take, sync::LazyLock};

use jaq_core::{
    Compiler, Error, Filter, Native,
    load::{
        self, Arena, File, Loader,
        lex::StrPart,
        parse::{BinaryOp, Def, Pattern, Term},
    },
    native::{Fun, bome, v},
    ops::Math,
    path::Part,
};
use jaq_json::{Num, Val};

use super::{
    limits::{Limited, MAX_BYTES, Meter, Overrun},
    values,
};
use crate::{
    catalog::report::{Flaw, flaw},
    domain::text::shorten,
};

const WITHHELD: [&str; 7] = ["env", "halt", "halt_error", "debug", "debug_empty", "stderr", "stderr_empty"];
const MAX_LENGTH: usize = 16 << 10;
const MAIN: &str = "hookgate_main";

/// The built-ins that are written in jq, each with the names that it calls.
static PRELUDE: LazyLock<Vec<(Def, HashSet<&str>)>> = LazyLock::new(|| {
    let all = jaq_core::defs().chain(jaq_std::defs()).chain(jaq_json::defs());
    let with_calls = |mut def: Def| {
        let calls = calls(&mut def.body);
        visit(&mut def.body, &mut guard);
        (def, calls)
    };
    all.filter(|def| !WITHHELD.contains(&def.name)).map(with_calls).collect()
});

pub fn compile(source: &str) -> Result<Filter<Limited>, Flaw> {
    check_size(source)?;
    let mut body = load::parse(source, |parser| parser.term()).ok_or_else(|| syntax_error(source))?;
    let mut needed = calls(&mut body);
    visit(&mut body, &mut guard);

    // A definition calls only itself and earlier ones, so one pass from the end finds them all.
    let mut defs = vec![Def { name: MAIN, args: Vec::new(), body }];
    for (def, calls) in PRELUDE.iter().rev() {
        if needed.contains(def.name) {
            needed.extend(calls);
            defs.push(def.clone());
        }
    }
    let arena = Arena::default();
    let modules = Loader::new(defs.into_iter().rev()).load(&arena, File { code: MAIN, path: () });
    Compiler::default().with_funs(natives()).compile(modules.map_err(|_| syntax_error(source))?).map_err(|errors| {
        let name = errors.iter().flat_map(|(_, errors)| errors).next().map_or("", |(name, _)| name);
        let fix = "Check its spelling and its arguments. A program has no environment, input or debug output.";
        flaw(format!("The jq program uses `{name}`, which is not defined."), fix)
    })
}

fn check_size(source: &str) -> Result<(), Flaw> {
    if source.len() > MAX_LENGTH {
        return Err(flaw("The jq program is longer than 16 KiB.", "Do more of the work in the workflow."));
    }
    Ok(())
}

fn syntax_error(source: &str) -> Flaw {
    let arena = Arena::default();
    let errors = Loader::new([]).load(&arena, File { code: source, path: () }).err().unwrap_or_default();
    let found = errors.iter().find_map(|(_, error)| match error {
        load::Error::Lex(errors) => errors.first().map(|(expected, rest)| (expected.as_str(), *rest)),
        load::Error::Parse(errors) => errors.first().map(|(expected, rest)| (expected.as_str(), *rest)),
        load::Error::Io(_) => None,
    });
    let message = match found {
        Some((expected, "")) => format!("The jq program ends where it needs: {expected}."),
        Some((expected, rest)) => format!("The jq program has `{}` where it needs: {expected}.", shorten(rest, 30)),
        None => "A jq program cannot use modules.".into(),
    };
    flaw(message, "Correct it, and put it in quotes if it holds # or starts with { or [.")
}

fn calls<'s>(term: &mut Term<&'s str>) -> HashSet<&'s str> {
    let mut names = HashSet::new();
    visit(term, &mut |term| {
        if let Term::Call(name, _) | Term::Str(Some(name), _) = term {
            names.insert(*name);
        }
    });
    names
}

/// `+` and interpolation can double a value at each step, and `*` can repeat a string any number of times in one.
/// Values share their parts, so writing a small one out as text can take without end.
fn guard(term: &mut Term<&str>) {
    let binary = |left, op, right| Term::BinOp(Box::new(left), op, Box::new(right));
    let pipe = |left, right| binary(left, BinaryOp::Pipe(None), right);
    let call = |name| Term::Call(name, Vec::new());
    let guarded = |left, op, right| match op {
        Math::Mul => Term::Call("!multiply", vec![left, right]),
        _ => pipe(binary(left, BinaryOp::Math(op), right), call("!bounded")),
    };
    *term = match take(term) {
        Term::BinOp(left, BinaryOp::Math(op @ (Math::Add | Math::Mul)), right) => guarded(*left, op, *right),
        Term::BinOp(path, BinaryOp::UpdateMath(op @ (Math::Add | Math::Mul)), right) => {
            let update = binary(*path, BinaryOp::Update, guarded(Term::Id, op, Term::Var("$!operand")));
            binary(*right, BinaryOp::Pipe(Some(Pattern::Var("$!operand"))), update)
        }
        Term::Str(format, mut parts) if parts.iter().any(|part| matches!(part, StrPart::Term(_))) => {
            for part in &mut parts {
                if let StrPart::Term(term) = part {
                    *term = pipe(take(term), call("!weighed"));
                }
            }
            pipe(Term::Str(format, parts), call("!bounded"))
        }
        writer @ Term::Call("tojson" | "tobytes", _) => pipe(call("!weighed"), writer),
        other => other,
    };
}

/// Calls `each` on every term, inner ones first.
fn visit<'s>(term: &mut Term<&'s str>, each: &mut impl FnMut(&mut Term<&'s str>)) {
    fn keys<'a, 's>(pattern: &'a mut Pattern<&'s str>) -> Vec<&'a mut Term<&'s str>> {
        match pattern {
            Pattern::Var(_) => Vec::new(),
            Pattern::Arr(items) => items.iter_mut().flat_map(keys).collect(),
            Pattern::Obj(entries) => {
                entries.iter_mut().flat_map(|(key, inner)| keys(inner).into_iter().chain([key])).collect()
            }
        }
    }
    let inner: Vec<&mut Term<_>> = match term {
        Term::Id | Term::Recurse | Term::Num(_) | Term::Break(_) | Term::Var(_) | Term::Arr(None) => Vec::new(),
        Term::Arr(Some(only)) | Term::Neg(only) | Term::Label(_, only) => vec![only],
        Term::Str(_, parts) => {
            parts.iter_mut().filter_map(|part| if let StrPart::Term(term) = part { Some(term) } else { None }).collect()
        }
        Term::Obj(entries) => entries.iter_mut().flat_map(|(key, value)| [key].into_iter().chain(value)).collect(),
        Term::BinOp(left, BinaryOp::Pipe(Some(pattern)), right) => {
            keys(pattern).into_iter().chain([&mut **left, right]).collect()
        }
        Term::BinOp(left, _, right) => vec![left, right],
        Term::Fold(_, source, pattern, steps) => {
            keys(pattern).into_iter().chain([&mut **source]).chain(steps).collect()
        }
        Term::TryCatch(body, handler) => [&mut **body].into_iter().chain(handler.as_deref_mut()).collect(),
        Term::IfThenElse(branches, otherwise) => {
            branches.iter_mut().flat_map(|(test, then)| [test, then]).chain(otherwise.as_deref_mut()).collect()
        }
        Term::Def(defs, rest) => defs.iter_mut().map(|def| &mut def.body).chain([&mut **rest]).collect(),
        Term::Call(_, arguments) => arguments.iter_mut().collect(),
        Term::Path(start, path) => {
            let indices = path.0.iter_mut().flat_map(|(part, _)| match part {
                Part::Index(index) => [Some(index), None],
                Part::Range(from, to) => [from.as_mut(), to.as_mut()],
            });
            indices.flatten().chain([&mut **start]).collect()
        }
    };
    inner.into_iter().for_each(|inner| visit(inner, each));
    each(term);
}

fn natives() -> impl Iterator<Item = Fun<Limited>> {
    let own: [Fun<Limited>; 5] = [
        (
            "!weighed",
            v(0),
            Native::new(|(context, value)| {
                weigh(&value, context.data(), &mut { MAX_BYTES });
                bome(Ok(value))
            }),
        ),
        ("!bounded", v(0), Native::new(|(_, value)| bome(Ok(bounded(value, 1))))),
        ("!multiply", v(2), Native::new(|(mut context, _)| bome(multiply(context.pop_var(), context.pop_var())))),
        ("fromjson", v(0), Native::new(|(_, text)| bome(from_json(&text)))),
        ("range", v(3), Native::new(|(context, _)| range(context))),
    ];
    let stock = jaq_core::funs().chain(jaq_std::funs()).chain(jaq_json::funs());
    stock.filter(|(name, ..)| !WITHHELD.contains(name) && !["fromjson", "range"].contains(name)).chain(own)
}

fn bounded(value: Val, times: usize) -> Val {
    let bytes = match &value {
        Val::TStr(bytes) | Val::BStr(bytes) => bytes.len(),
        Val::Arr(items) => items.len() * size_of::<Val>(),
        Val::Num(Num::BigInt(number)) => number.bits() as usize * 1024,
        _ => 0,
    };
    if bytes.saturating_mul(times) > MAX_BYTES { Overrun::Size.stop() } else { value }
}

/// Takes a step for each part of `value`, as often as it occurs.
fn weigh(value: &Val, meter: &Meter, room: &mut usize) {
    meter.step();
    match value {
        Val::TStr(bytes) | Val::BStr(bytes) => {
            *room = room.checked_sub(bytes.len()).unwrap_or_else(|| Overrun::Size.stop());
        }
        Val::Arr(items) => items.iter().for_each(|item| weigh(item, meter, room)),
        Val::Obj(object) => object.iter().flat_map(|(key, item)| [key, item]).for_each(|part| weigh(part, meter, room)),
        _ => {}
    }
}

fn multiply(right: Val, left: Val) -> jaq_json::ValR {
    let repeats = |text: &Val, count: &Val| match (text, count) {
        (Val::TStr(_) | Val::BStr(_), Val::Num(Num::Int(count))) => usize::try_from(*count).unwrap_or(0),
        (Val::TStr(_) | Val::BStr(_), Val::Num(Num::BigInt(_))) => usize::MAX,
        _ => 1,
    };
    let (left_times, right_times) = (repeats(&left, &right), repeats(&right, &left));
    bounded(left, left_times) * bounded(right, right_times)
}

/// jaq's own parser has no limit on depth, and the text comes from a workflow.
fn from_json(text: &Val) -> jaq_json::ValR {
    let parsed = if let Val::TStr(bytes) = text { serde_json::from_slice(bytes).ok() } else { None };
    parsed.map(|value| values::from_json(&value)).ok_or_else(|| Error::str("a value is not a JSON text"))
}

/// jaq's own `range` yields without taking steps.
fn range<'a>(mut context: jaq_core::Ctx<'a, Limited>) -> jaq_core::ValXs<'a, Val> {
    let (by, to, from) = (context.pop_var(), context.pop_var(), context.pop_var());
    if [&by, &to, &from].iter().any(|bound| !matches!(bound, Val::Num(_))) {
        return bome(Err(Error::str("range needs numbers")));
    }
    let (meter, rises) = (*context.data(), by >= Val::from(0_isize));
    let numbers = std::iter::successors(Some(from), move |last| (last.clone() + by.clone()).ok());
    Box::new(
        numbers.take_while(move |next| if rises { *next < to } else { *next > to }).inspect(|_| meter.step()).map(Ok),
    )
}
