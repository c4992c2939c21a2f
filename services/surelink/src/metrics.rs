//! Writing metrics that are read when they are scraped.

use std::fmt;

use prometheus_client::encoding::DescriptorEncoder;
use prometheus_client::metrics::MetricType;

pub type Labels<'a> = Vec<(&'static str, &'a str)>;

pub fn gauges<'a>(
    out: &mut DescriptorEncoder,
    name: &str,
    help: &str,
    values: impl IntoIterator<Item = (Labels<'a>, f64)>,
) -> fmt::Result {
    let mut metric = out.encode_descriptor(name, help, None, MetricType::Gauge)?;
    values.into_iter().try_for_each(|(labels, value)| match labels[..] {
        [] => metric.encode_gauge(&value),
        _ => metric.encode_family(&labels)?.encode_gauge(&value),
    })
}

pub fn counters<'a>(
    out: &mut DescriptorEncoder,
    name: &str,
    help: &str,
    values: impl IntoIterator<Item = (Labels<'a>, u64)>,
) -> fmt::Result {
    let mut metric = out.encode_descriptor(name, help, None, MetricType::Counter)?;
    values.into_iter().try_for_each(|(labels, value)| match labels[..] {
        [] => metric.encode_counter::<Labels, _, u64>(&value, None),
        _ => metric.encode_family(&labels)?.encode_counter::<Labels, _, u64>(&value, None),
    })
}
