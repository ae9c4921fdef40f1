use super::*;
use crate::Pipeline;

#[test]
fn sweep() {
    let number = |name: &str, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let comparison = Comparison::new(Pipeline::standard());
    for seed in number("FROM", 0)..number("TO", 40) {
        let case = Generator::new().size(number("SIZE", 8) as usize).from_seed(seed);
        std::fs::write(format!("/tmp/interp/{seed}.spv"), case.spirv()).unwrap();
        match comparison.interpret(&case, Setting::from_seed(seed)) {
            Ok(None) => {}
            other => println!("{seed}: {other:?}"),
        }
    }
}
