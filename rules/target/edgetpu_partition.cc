#include "base/text.h"
#include "lint/rule.h"
#include "rules/target/cpu_causes.h"
#include "target/fit.h"

namespace tqlint::edgetpu_partition_rule {
namespace {

constexpr std::string_view stranded_message = "More than one subgraph is not supported";

Finding finding_for(const Prepared& stage, const CpuCause& cause) {
  const Limit& limit = *cause.violation.limit;
  Finding finding = finding_about(stage, cause);
  const std::string culprits = culprits_text(stage, cause);
  const std::string reason = printable(cause.violation.reason);
  if (limit.stops_compiler) {
    finding.message =
        fmt::format("the Edge TPU compiler cannot read the model, for {}: {}", culprits, reason);
    return finding;
  }
  finding.message = fmt::format("{} {} map to the Edge TPU, because {}", culprits,
                                limit.is_confirmed ? "does not" : "probably does not", reason);
  if (cause.is_at_end && !cause.followers.empty()) {
    finding.detail = fmt::format(". That also moves {} to the CPU, with {}",
                                 counted(cause.followers.size(), "later operator"),
                                 work_share_text(stage, cause.followers));
    finding.explains.emplace_back(stranded_message);
  } else {
    finding.detail = fmt::format(". That leaves {} to the CPU", work_share_text(stage, cause.operators));
  }
  if (!limit.is_confirmed) {
    finding.help += " This limit is unconfirmed: the log of `edgetpu_compiler -s` decides it.";
  }
  return finding;
}

std::vector<Finding> check(const Prepared& stage) {
  std::vector<CpuCause> causes = cpu_causes(stage);
  std::erase_if(causes, [](const CpuCause& cause) {
    return cause.violation.limit->kind == Limit::Kind::precision;  // See edgetpu-not-quantized.
  });
  return findings_about(stage, std::move(causes), finding_for);
}

}  // namespace

Rule rule() {
  return {
      .id = "edgetpu-partition",
      .summary = "One operator that the Edge TPU lacks sends the rest to the CPU",
      .page = {.detects = "By default, the compiler maps the graph only up to the first operator that it "
                          "does not support. Each kind of unsupported operator is a warning, which says how "
                          "much of the computation it leaves on the CPU. A little work at the end of the "
                          "graph is a note. An operator too new for the compiler to read is an error.",
               .hurts = "Everything after it runs on the CPU. In the compiler's log, the cause is the "
                        "operator whose status is not `More than one subgraph is not supported`.",
               .example = "A LEAKY_RELU after the first convolution, or a product of two activations.",
               .remedy = "`--fix` replaces some unsupported operators with ones that map. Otherwise rewrite "
                         "the operator, or move it to the end of the model. `edgetpu_compiler -a` allows "
                         "several mapped regions, which can be slower than one."},
      .messages = {stranded_message,
                   "Operation is otherwise supported, but not mapped due to some unspecified limitation",
                   "Filter, bias, or other param is not constant at compile-time",
                   "Tensor has unsupported rank (up to 3 innermost dimensions mapped)",
                   "Only Strided-Slice with unitary strides supported",
                   "Image-interpolation layer won't run precisely enough on Edge TPU",
                   "<op> 2 Operation not supported ... TPU|edgetpu"},
      .general_messages =
          {"<op> 2 Operation not supported", "Operation not supported ... TPU|edgetpu",
           "Model successfully compiled but not all operations are supported by the Edge TPU.",
           "Number of operations that will run on CPU: 18"},
      .checks = {Check{check}},
      .targets = {Target::edgetpu},
  };
}

}  // namespace tqlint::edgetpu_partition_rule
