//! The speed targets' workloads under criterion: `cargo bench --bench workloads [FILTER]`.

use std::sync::OnceLock;

use confint_benches::WORKLOADS;
use criterion::Criterion;

fn main() {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    for workload in WORKLOADS {
        let data = OnceLock::new();
        criterion.bench_function(workload.name, |bencher| {
            let data = data.get_or_init(workload.data);
            bencher.iter(|| workload.task.run(data).expect("the workload can be fitted"));
        });
    }
    criterion.final_summary();
}
