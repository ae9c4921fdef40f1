//! Runs one builtin on many operands, and finds its worst error.

use spirlift::{Arg, Kernel, NdRange, Options, Program, ir};

use crate::format::Format;
use crate::functions::{Function, Shape};

/// How the kernel is written and run.
#[derive(Clone, Copy, Debug)]
pub struct Style {
    /// The lanes of the builtin's own type, as in `float4`.
    pub lanes: usize,
    pub interpreted: bool,
    pub relaxed: bool,
    /// A second operand that the compiler can see.
    pub constant: Option<f64>,
}

pub const NATIVE: Style = Style { lanes: 1, interpreted: false, relaxed: false, constant: None };

/// A kernel that applies one builtin to arrays.
pub struct Probe {
    kernel: Kernel,
    style: Style,
    /// The formats of the two operands and the result. `None` is `int`.
    columns: [Option<Format>; 3],
}

impl Probe {
    pub fn new(function: &Function, format: Format, style: Style) -> Self {
        let gives_int = matches!(function.shape, Shape::ToInt | Shape::BinaryToInt);
        let floats = [true, function.shape != Shape::WithInt, !gives_int];
        let columns = floats.map(|is_float| is_float.then_some(format));
        let text = kernel_text(function, columns, style);
        let module = ir::parse(&text).unwrap_or_else(|error| panic!("{error}"));
        let program = Program::from_ir(module, &Options::new().threads(1)).unwrap();
        Self { kernel: program.kernel("probe").unwrap(), style, columns }
    }

    #[expect(unsafe_code, reason = "calls native code")]
    pub fn run(&self, cases: &[[f64; 2]]) -> Vec<f64> {
        let items = cases.len().div_ceil(self.style.lanes);
        let [x, y, mut out] = [0, 1, 2].map(|column| {
            let format = self.columns[column];
            let mut bytes = Vec::new();
            for case in cases.iter().filter(|_| column < 2) {
                let bits = format.map_or(case[column] as i64 as u64, |f| f.encode(case[column]));
                bytes.extend_from_slice(&bits.to_le_bytes()[..size(format)]);
            }
            bytes.resize(items * self.style.lanes * size(format), 0);
            bytes
        });
        let (range, args) =
            (NdRange::new(&[items]), &mut [Arg::input(&x), Arg::input(&y), Arg::buffer(&mut out)]);
        if self.style.interpreted {
            self.kernel.interpret(&range, args).unwrap();
        } else {
            // SAFETY: each work-item touches its own lanes of the buffers, and writes only `out`.
            unsafe { self.kernel.launch(&range, args) }.unwrap();
        }
        let decode = |bytes: &[u8]| {
            let mut word = [0; 8];
            word[..bytes.len()].copy_from_slice(bytes);
            let bits = u64::from_le_bytes(word);
            self.columns[2].map_or(f64::from(bits as i32), |format| format.decode(bits))
        };
        out.chunks(size(self.columns[2])).take(cases.len()).map(decode).collect()
    }
}

fn size(column: Option<Format>) -> usize {
    column.map_or(4, |format| format.bits() as usize / 8)
}

fn kernel_text(function: &Function, columns: [Option<Format>; 3], style: Style) -> String {
    let [x, y, out] = columns.map(|column| {
        format!("{}{}x{}", if column.is_some() { 'f' } else { 'i' }, size(column) * 8, style.lanes)
    });
    let addresses = ["x", "y", "out"].iter().zip(columns).map(|(name, column)| {
        format!(
            "%{name}_offset: i64 = mul %id, {}
             %{name}_at: ptr.global = ptr_add %{name}s, %{name}_offset\n",
            size(column) * style.lanes
        )
    });
    let second = match (function.shape, style.constant) {
        (Shape::Unary | Shape::ToInt, _) => String::new(),
        (_, Some(constant)) => format!(", {constant}:{y}"),
        (_, None) => ", %y".to_owned(),
    };
    format!(
        "kernel \"probe\" @probe
         function @probe(%xs: ptr.global, %ys: ptr.global, %outs: ptr.global) {{
         start:
           %id: i64 = query.global_id.0
           {}
           %x: {x} = load.1 %x_at
           %y: {y} = load.1 %y_at
           %out: {out} = builtin.{} [{}] %x{second}
           store.1 %out_at, %out
           return
         }}",
        addresses.collect::<String>(),
        function.name,
        if style.relaxed { "fast" } else { "" },
    )
}

/// The largest error seen, and where.
#[derive(Clone, Copy, Debug, Default)]
pub struct Worst {
    pub error: f64,
    operands: [f64; 2],
    found: f64,
}

impl Worst {
    pub fn of(function: &Function, format: Format, probe: &Probe, cases: &[[f64; 2]]) -> Self {
        let results = cases.iter().zip(probe.run(cases));
        let each = results.map(|(&operands, found)| Self {
            error: function.error(format, operands, found),
            operands,
            found,
        });
        each.fold(Self::default(), Self::max)
    }

    /// The worst error of a double function on the lines that `scripts/reference.py` wrote for it.
    pub fn against_table(function: &Function, table: &str) -> Self {
        let lines =
            table.lines().filter_map(|line| line.strip_prefix(function.name)?.strip_prefix(' '));
        let rows: Vec<Vec<f64>> =
            lines.map(|line| line.split(' ').map(|word| word.parse().unwrap()).collect()).collect();
        assert!(!rows.is_empty(), "the table lacks {}", function.name);
        let cases: Vec<[f64; 2]> = rows.iter().map(|row| [row[0], row[1]]).collect();
        let results = Probe::new(function, Format::Double, NATIVE).run(&cases);
        let each = rows.iter().zip(results).map(|(row, found)| {
            let error = ((found - row[2]) / Format::Double.ulp(row[2]) - row[3]).abs();
            Self { error: error.min(f64::INFINITY), operands: [row[0], row[1]], found }
        });
        each.fold(Self::default(), Self::max)
    }

    pub fn max(self, other: Self) -> Self {
        if other.error > self.error { other } else { self }
    }
}

impl std::fmt::Display for Worst {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{:.2} ULP: {:?} gave {:?}", self.error, self.operands, self.found)
    }
}
