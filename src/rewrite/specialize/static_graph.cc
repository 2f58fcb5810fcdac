#include "rewrite/specialize/static_graph.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "model/edit.h"
#include "model/options.h"
#include "rewrite/editor.h"
#include "rewrite/input_shapes.h"
#include "rewrite/specialize/specialize.h"
#include "rewrite/tidy.h"
#include "rewrite/unique_names.h"

namespace tqlint {
namespace {

/// A FILL or a TILE that makes more than this is smaller as an operator than as a constant.
constexpr size_t max_grown_elements = size_t{1} << 16U;

bool is_worth_folding(const Node& node) {
  size_t allowed = max_grown_elements;
  for (const Operand& input : node.inputs) {
    allowed = std::max(allowed, input.present() ? input.count() * node.inputs.size() : 0);
  }
  size_t made = 0;
  for (const Operand& output : node.outputs) {
    made = std::max(made, output.count());
  }
  // An empty constant cannot be told from a tensor with no value, so none is made for its own sake.
  return node.op.code != OpCode::FAKE_QUANT && made > 0 && made <= allowed && can_fold(node);
}

void set_shape(Tensor& tensor, Shape shape) {
  tensor.shape = std::move(shape);
  tensor.shape_signature.clear();
  tensor.has_rank = true;
}

Shape row_shape(const Shape& shape) {
  return {shape.begin() + 1, shape.end()};
}

}  // namespace

StaticGraph::StaticGraph(Model source)
    : model_(std::move(source)), source_subgraphs_(model_.subgraphs.size()) {
  model_.subgraphs.emplace_back();
}

Place StaticGraph::last_place() const {
  return {static_cast<int>(model_.subgraphs.size()) - 1, static_cast<int>(graph().operators.size()) - 1};
}

std::optional<Shape> StaticGraph::shape(int tensor) const {
  return tensor != absent && known_[tensor] ? std::optional(this->tensor(tensor).shape) : std::nullopt;
}

std::optional<std::vector<int64_t>> StaticGraph::integers(int tensor) const {
  if (!shape(tensor) || !this->tensor(tensor).is_constant()) {
    return std::nullopt;
  }
  return integers_of(constant_value(this->tensor(tensor)));
}

bool StaticGraph::is_zero(int tensor) const {
  if (!shape(tensor) || this->tensor(tensor).type != TensorType::FLOAT32) {
    return false;
  }
  const std::span<const float> values = this->tensor(tensor).data.as<float>();
  return !values.empty() && std::ranges::all_of(values, [](float value) { return value == 0; });
}

bool StaticGraph::have_same_elements(int first, int second) const {
  return first != absent && second != absent && root_of(first) == root_of(second);
}

int StaticGraph::add_subgraph(Subgraph subgraph) {
  model_.subgraphs.insert(model_.subgraphs.end() - 1, std::move(subgraph));
  return static_cast<int>(model_.subgraphs.size()) - 2;
}

std::span<const Subgraph> StaticGraph::added_subgraphs() const {
  return std::span(model_.subgraphs).first(model_.subgraphs.size() - 1).subspan(source_subgraphs_);
}

int StaticGraph::add_tensor(Tensor tensor) {
  std::optional<Value>& known = known_.emplace_back();
  if (tensor.is_constant() && element_size(tensor.type) > 0) {
    known = constant_value(tensor);
  } else if ((tensor.is_variable || tensor.has_fixed_value()) && checked_element_count(tensor.shape)) {
    known = Value{tensor.type, tensor.shape};
  }
  return tqlint::add_tensor(graph(), std::move(tensor));
}

int StaticGraph::add_input(Tensor tensor) {
  const int index = add_tensor(std::move(tensor));
  const Tensor& input = this->tensor(index);
  known_[index] = is_fixed(input) ? std::optional(Value{input.type, input.shape}) : std::nullopt;
  graph().inputs.push_back(index);
  return index;
}

int StaticGraph::add_like(TensorType type, Shape shape, std::string_view role, Bytes data) {
  const int index = add_tensor({.name = role.empty() ? site_.name : fmt::format("{}_{}", site_.name, role),
                                .type = type,
                                .shape = shape,
                                .has_rank = true,
                                .data = std::move(data),
                                .origin = site_.tensor_origin});
  if (!known_[index]) {
    known_[index] = Value{type, std::move(shape)};
  }
  return index;
}

int StaticGraph::add_ints(std::vector<int> values, std::string_view role) {
  Shape shape{static_cast<int>(values.size())};
  return add_like(TensorType::INT32, std::move(shape), role, Bytes::of(std::move(values)));
}

Operator StaticGraph::make(OpCode code, std::vector<int> inputs, std::vector<int> outputs) const {
  return {
      .code = code, .inputs = std::move(inputs), .outputs = std::move(outputs), .origin = site_.op_origin};
}

Operator StaticGraph::make_reversal(int tensor, int axis, int output) {
  std::vector<int> order(this->tensor(tensor).shape[axis]);
  std::iota(order.rbegin(), order.rend(), 0);
  Operator gather = make(OpCode::GATHER, {tensor, add_ints(std::move(order), "order")}, {output});
  set_options(gather, schema::GatherOptionsT{.axis = axis});
  return gather;
}

void StaticGraph::infer_shapes_of(const Operator& op) {
  // A stateful layer starts from a variable, whose shape only the file tells.
  if (op.code == OpCode::READ_VARIABLE && op.outputs.size() == 1 && is_fixed(tensor(op.outputs.front()))) {
    const Tensor& state = tensor(op.outputs.front());
    known_[op.outputs.front()] = Value{state.type, state.shape};
    return;
  }
  graph().operators.push_back(op);
  try {
    if (infer_output_shapes(model_, last_place(), litert_reference_rounding, known_)) {
      for (const int output : op.outputs) {
        set_shape(graph().tensors[output], known_[output].value_or(Value{}).shape);
      }
    }
  } catch (const Unsupported&) {  // NOLINT(bugprone-empty-catch): the shapes stay unknown.
  }
  graph().operators.pop_back();
}

bool StaticGraph::append(Operator op) {
  update_version(graph(), op);
  const Operator& added = graph().operators.emplace_back(std::move(op));
  try {
    const std::optional<Node> node =
        infer_output_shapes(model_, last_place(), litert_reference_rounding, known_);
    if (!node || !is_worth_folding(*node)) {
      return false;
    }
    fold(*node, known_);
  } catch (const Unsupported&) {
    return false;
  }
  for (const int output : added.outputs) {
    const Value value = known_[output].value_or(Value{});
    graph().tensors[output].data = Bytes(value.owner, value.bytes());
  }
  graph().operators.pop_back();
  return true;
}

bool StaticGraph::emit(Operator op) {
  for (const int input : op.inputs) {
    realize(input);
  }
  return append(std::move(op));
}

void StaticGraph::emit_unfolded(Operator op) {
  for (const int input : op.inputs) {
    realize(input);
  }
  graph().operators.push_back(std::move(op));
}

void StaticGraph::realize(int tensor) {
  const auto site = unbuilt_.extract(tensor);
  if (!site) {
    return;
  }
  const std::vector<int>& rows = rows_.at(tensor);
  require<Unsupported>(!rows.empty(), "'{}' is an empty sequence", site.mapped().name);
  const Site reader = std::exchange(site_, site.mapped());
  const auto whole = split_from_.find(rows.back());
  if (whole != split_from_.end() && std::equal(rows.rbegin(), rows.rend(), rows_.at(whole->second).begin(),
                                               rows_.at(whole->second).end())) {
    emit(make_reversal(whole->second, 0, tensor));
  } else {
    Operator pack = make(OpCode::PACK, rows, {tensor});
    set_options(pack, schema::PackOptionsT{.values_count = static_cast<int>(rows.size())});
    emit(std::move(pack));
  }
  site_ = reader;
}

int StaticGraph::root_of(int tensor) const {
  const auto root = roots_.find(tensor);
  return root == roots_.end() ? tensor : root->second;
}

int StaticGraph::reshape(int tensor, Shape shape) {
  const int root = root_of(tensor);
  for (const int candidate : {tensor, root}) {
    if (this->tensor(candidate).shape == shape) {
      return candidate;
    }
  }
  const TensorType type = this->tensor(root).type;
  if (Bytes data = this->tensor(root).data; !data.empty()) {
    return add_like(type, std::move(shape), "", std::move(data));
  }
  const int result = add_like(type, shape, "");
  emit(make(OpCode::RESHAPE, {root, add_ints(std::move(shape), "shape")}, {result}));
  roots_[result] = root;
  return result;
}

bool StaticGraph::can_split(int tensor) const {
  const Shape whole = shape(tensor).value_or(Shape{});
  return !whole.empty() && whole.front() <= max_loop_steps && element_count(row_shape(whole)) > 0;
}

bool StaticGraph::has_rows(int tensor) const {
  if (!can_split(tensor)) {
    return false;
  }
  const auto rows = rows_.find(root_of(tensor));
  return rows_.contains(tensor) ||
         (rows != rows_.end() && std::ssize(rows->second) == this->tensor(tensor).shape.front());
}

std::vector<int> StaticGraph::split(int tensor) {
  const Tensor whole = this->tensor(tensor);
  const Shape shape = row_shape(whole.shape);
  const size_t row_bytes = whole.is_constant() ? element_count(shape) * element_size(whole.type) : 0;
  std::vector<int> rows;
  for (int row = 0; row < whole.shape.front(); ++row) {
    rows.push_back(
        add_like(whole.type, shape, fmt::format("row{}", row), whole.data.slice(row * row_bytes, row_bytes)));
  }
  if (!whole.is_constant() && !rows.empty()) {
    Operator unpack = make(OpCode::UNPACK, {tensor}, rows);
    set_options(unpack, schema::UnpackOptionsT{.num = whole.shape.front()});
    emit(std::move(unpack));
    split_from_[rows.front()] = tensor;
  }
  return rows;
}

std::vector<int> StaticGraph::rows_of(int tensor) {
  if (const auto listed = rows_.find(tensor); listed != rows_.end()) {
    return listed->second;
  }
  const Shape whole = this->tensor(tensor).shape;
  if (whole.front() == 1) {
    return {reshape(tensor, row_shape(whole))};
  }
  if (!has_rows(tensor)) {
    return rows_[tensor] = split(tensor);
  }
  std::vector<int> rows = rows_.at(root_of(tensor));
  for (int& row : rows) {
    row = reshape(row, row_shape(whole));
  }
  return rows_[tensor] = rows;
}

void StaticGraph::set_last_row(int tensor, int row) {
  std::vector<int> rows = rows_of(tensor);
  rows.back() = row;
  rows_[tensor] = std::move(rows);
}

int StaticGraph::stack(std::vector<int> rows, TensorType type, Shape shape) {
  if (rows.size() == 1) {
    return reshape(rows.front(), std::move(shape));
  }
  const auto whole = rows.empty() ? split_from_.end() : split_from_.find(rows.front());
  if (whole != split_from_.end() && rows_.at(whole->second) == rows) {
    return whole->second;
  }
  const int stacked = add_like(type, std::move(shape), "");
  rows_[stacked] = std::move(rows);
  unbuilt_[stacked] = site_;
  return stacked;
}

int StaticGraph::add_output(int result, const Tensor& port) {
  realize(result);
  const auto is_among = [&](const std::vector<int>& tensors) {
    return std::ranges::count(tensors, result) > 0;
  };
  if (is_among(graph().inputs) || is_among(graph().outputs)) {
    if (tensor(result).name == port.name) {
      return result;
    }
    const std::optional<Shape> fixed = shape(result);
    require<Unsupported>(fixed.has_value(), "output '{}' is a copy of a tensor of unknown shape", port.name);
    const int original = std::exchange(result, add_like(port.type, *fixed, ""));
    graph().operators.push_back(make(OpCode::RESHAPE, {original, add_ints(*fixed, "shape")}, {result}));
  }
  graph().tensors[result].name = port.name;
  graph().tensors[result].origin = port.origin;
  return result;
}

/// The STRIDED_SLICE that gives one output of an UNPACK, a SPLIT or a SPLIT_V along `axis`.
Operator StaticGraph::slice_for(const Operator& op, int axis, size_t part) {
  const int whole = op.input(op.code == OpCode::SPLIT ? 1 : 0);
  const int output = op.outputs[part];
  stand_at({tensor(output).name, tensor(output).origin, op.origin});
  Shape end = tensor(whole).shape;
  std::vector<int> begin(end.size());
  const auto width_of = [&](size_t i) {
    return op.code == OpCode::UNPACK ? 1 : tensor(op.outputs[i]).shape[axis];
  };
  for (size_t earlier = 0; earlier < part; ++earlier) {
    begin[axis] += width_of(earlier);
  }
  end[axis] = begin[axis] + width_of(part);
  const std::vector<int> strides(end.size(), 1);
  Operator slice =
      make(OpCode::STRIDED_SLICE,
           {whole, add_ints(begin, "begin"), add_ints(end, "end"), add_ints(strides, "strides")}, {output});
  set_options(slice, schema::StridedSliceOptionsT{.shrink_axis_mask = op.code == OpCode::UNPACK ? 1 : 0});
  update_version(graph(), slice);
  return slice;
}

/// The axis along which a split of known shape, or an UNPACK that `split` added, cuts; else `absent`.
int StaticGraph::split_axis(const Operator& op) const {
  if (op.code == OpCode::UNPACK) {
    return !op.outputs.empty() && split_from_.contains(op.outputs.front()) ? 0 : absent;
  }
  if ((op.code != OpCode::SPLIT && op.code != OpCode::SPLIT_V) || !shape(op.outputs.front())) {
    return absent;
  }
  const std::vector<int64_t> axis =
      integers(op.input(op.code == OpCode::SPLIT ? 0 : 2)).value_or(std::vector<int64_t>{});
  const int64_t rank = std::ssize(tensor(op.outputs.front()).shape);
  return axis.size() == 1 && axis[0] >= -rank && axis[0] < rank ? static_cast<int>((axis[0] + rank) % rank)
                                                                : absent;
}

/// Of a sequence only the last step may be read, and of a first step not every gate. Slices spare the work,
/// and TensorFlow's quantizer may leave an operator with an unread output in float.
void StaticGraph::slice_partly_read() {
  const GraphView view(graph());
  std::vector<Operator> operators;
  for (const Operator& op : graph().operators) {
    const auto is_read = [&](int part) { return !view.readers(part).empty() || view.is_output(part); };
    const int axis = std::ranges::all_of(op.outputs, is_read) ? absent : split_axis(op);
    if (axis == absent) {
      operators.push_back(op);
      continue;
    }
    for (size_t part = 0; part < op.outputs.size(); ++part) {
      if (is_read(op.outputs[part])) {
        operators.push_back(slice_for(op, axis, part));
      }
    }
  }
  graph().operators = std::move(operators);
}

/// Only now is it known which tensors stay, and so which names are taken.
void StaticGraph::assign_names() {
  UniqueNames names;
  std::vector<bool> is_named(graph().tensors.size());
  for (const std::vector<int>* ports : {&graph().inputs, &graph().outputs}) {
    for (const int port : *ports) {
      names.take(tensor(port).name);
      is_named[port] = true;
    }
  }
  for (const Operator& op : graph().operators) {
    for (const std::vector<int>* operands : {&op.inputs, &op.outputs}) {
      for (const int operand : *operands) {
        if (operand != absent && !is_named[operand]) {
          graph().tensors[operand].name = names.take(tensor(operand).name);
          is_named[operand] = true;
        }
      }
    }
  }
}

Subgraph StaticGraph::finish(const std::vector<int>& results, const std::vector<const Tensor*>& ports) {
  for (size_t i = 0; i < results.size(); ++i) {
    const int output = add_output(results[i], *ports[i]);
    graph().outputs.push_back(output);
  }
  remove_dead_operators(model_, last_place().subgraph);
  slice_partly_read();
  assign_names();
  return std::move(graph());
}

}  // namespace tqlint
