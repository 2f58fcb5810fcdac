#include "target/arithmetic.h"

#include <algorithm>

#include "model/options.h"
#include "target/operation.h"

namespace tqlint {
namespace {

double elements(const Tensor& tensor) {
  return static_cast<double>(size_of(tensor));
}

/// The places at which a layer applies its weights, each of which it uses once there.
double positions(const Tensor& tensor) {
  return elements(tensor) / static_cast<double>(std::max<int64_t>(nhwc_of(tensor).depth, 1));
}

double multiply_adds(const Operation& operation) {
  const Tensor& output = operation.output();
  switch (operation.code()) {
    case OpCode::CONV_2D:
    case OpCode::CONV_3D:
    case OpCode::DEPTHWISE_CONV_2D:
    case OpCode::FULLY_CONNECTED:
      return positions(output) * elements(operation.input(1));
    case OpCode::TRANSPOSE_CONV:
      return positions(operation.data()) * elements(operation.input(1));
    case OpCode::BATCH_MATMUL: {
      const Nhwc left = nhwc_of(operation.data());
      const bool is_transposed = options_of<schema::BatchMatMulOptionsT>(operation.op()).adj_x;
      return elements(output) *
             static_cast<double>(std::max<int64_t>(is_transposed ? left.width : left.depth, 0));
    }
    case OpCode::UNIDIRECTIONAL_SEQUENCE_LSTM: {
      double weights = 0;
      for (const Tensor* parameter : operation.parameters()) {
        weights += elements(*parameter);
      }
      return positions(output) * weights;
    }
    default:
      return elements(output);
  }
}

double multiply_adds(const Model& model, std::span<const Place> operators) {
  double sum = 0;
  for (const Place place : operators) {
    sum += multiply_adds({model, place});
  }
  return sum;
}

}  // namespace

double share_of_arithmetic(const Model& model, std::span<const Place> operators) {
  const double total = multiply_adds(model, operator_places(model));
  return total > 0 ? multiply_adds(model, operators) / total : 0;
}

std::vector<Place> operators_on_cpu(const Fit& fit) {
  std::vector<Place> operators;
  for (const Obstacle& obstacle : fit.obstacles) {
    operators.push_back(obstacle.op);
  }
  return operators;
}

}  // namespace tqlint
