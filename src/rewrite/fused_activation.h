#pragma once

#include "model/options.h"

namespace tqlint {

/// Of the arithmetic operators, CONCATENATION, the pools and the common weighted ones; NONE for all others.
inline schema::ActivationFunctionType fused_activation_of(const Operator& op) {
  switch (op.code) {
    case OpCode::ADD:
      return options_of<schema::AddOptionsT>(op).fused_activation_function;
    case OpCode::SUB:
      return options_of<schema::SubOptionsT>(op).fused_activation_function;
    case OpCode::MUL:
      return options_of<schema::MulOptionsT>(op).fused_activation_function;
    case OpCode::DIV:
      return options_of<schema::DivOptionsT>(op).fused_activation_function;
    case OpCode::CONCATENATION:
      return options_of<schema::ConcatenationOptionsT>(op).fused_activation_function;
    case OpCode::FULLY_CONNECTED:
      return options_of<schema::FullyConnectedOptionsT>(op).fused_activation_function;
    case OpCode::CONV_2D:
      return options_of<schema::Conv2DOptionsT>(op).fused_activation_function;
    case OpCode::DEPTHWISE_CONV_2D:
      return options_of<schema::DepthwiseConv2DOptionsT>(op).fused_activation_function;
    case OpCode::TRANSPOSE_CONV:
      return options_of<schema::TransposeConvOptionsT>(op).fused_activation_function;
    case OpCode::AVERAGE_POOL_2D:
    case OpCode::MAX_POOL_2D:
      return options_of<schema::Pool2DOptionsT>(op).fused_activation_function;
    default:
      return schema::ActivationFunctionType::NONE;
  }
}

inline bool has_fused_activation(const Operator& op) {
  return fused_activation_of(op) != schema::ActivationFunctionType::NONE;
}

}  // namespace tqlint
