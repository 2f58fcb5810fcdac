#include "rules/source/unconverted.h"

#include <set>
#include <sstream>
#include <string>

namespace tqlint {
namespace {

// Operators that TensorFlow 2.19's converter refuses whatever their operands are, as
// tests/rules/sources_with_tensorflow.py has it do. Those that draw random numbers are left to training-ops.

constexpr std::string_view select_ops = R"(
AdjustContrastv2 AdjustHue AdjustSaturation Angle AsString Atan AudioSpectrogram AvgPool3D Bincount
BitwiseAnd BitwiseOr CTCBeamSearchDecoder CTCGreedyDecoder Cholesky CombinedNonMaxSuppression Complex Conj
Conv2DBackpropFilter Conv3DBackpropFilterV2 Cosh CropAndResize Cumprod CumulativeLogsumexp DecodeAndCropJpeg
DecodeBase64 DecodeBmp DecodeGif DecodeImage DecodeJpeg DecodePaddedRaw DecodePng DecodeRaw DecodeWav
DenseBincount DenseToDenseSetOperation DenseToSparseSetOperation DepthwiseConv2dNativeBackpropFilter
DepthwiseConv2dNativeBackpropInput Diag DiagPart Dilation2D Dilation2DBackpropFilter Dilation2DBackpropInput
DynamicPartition EncodeBase64 EncodeJpeg EncodeJpegVariableQuality EncodePng EncodeWav Erf
ExtractImagePatches FFT FFT2D FFT3D Fingerprint HSVToRGB IFFT IFFT2D IFFT3D IRFFT IRFFT2D IRFFT3D
ImageProjectiveTransformV2 ImageProjectiveTransformV3 InTopK InTopKV2 InplaceAdd InplaceSub InplaceUpdate
Invert LeftShift ListDiff LogMatrixDeterminant MatrixDeterminant MatrixInverse MatrixTriangularSolve
MaxPool3D MaxPoolWithArgmax Mfcc NonMaxSuppression NonMaxSuppressionV2 NonMaxSuppressionWithOverlaps
ParallelDynamicStitch ParseExampleV2 PopulationCount Qr RFFT3D RGBToHSV RaggedBincount RaggedGather
RaggedRange RaggedTensorToSparse RaggedTensorToTensor ReadFile ReduceJoin RegexFullMatch RegexReplace
ResizeBicubic Roll ScatterNdNonAliasingAdd SegmentMax SegmentMean SegmentMin SegmentProd SerializeTensor
Sinh Softsign SparseAdd SparseBincount SparseFillEmptyRows SparseReduceSum SparseReorder SparseReshape
SparseSegmentMean SparseSegmentMeanWithNumSegments SparseSegmentSqrtN SparseSegmentSqrtNWithNumSegments
SparseSegmentSum SparseSegmentSumWithNumSegments SparseSlice SparseTensorDenseMatMul
SparseToSparseSetOperation StaticRegexFullMatch StaticRegexReplace StringFormat StringJoin StringLength
StringLower StringSplit StringSplitV2 StringStrip StringToHashBucket StringToHashBucketFast
StringToHashBucketStrong StringToNumber Substr Tan TensorScatterMax TensorScatterMin TensorScatterSub
UnicodeDecode UnicodeDecodeWithOffsets UnicodeEncode UnicodeTranscode UniqueV2 UniqueWithCounts
UniqueWithCountsV2 UnsortedSegmentJoin UpperBound
)";

constexpr std::string_view custom_ops = R"(
Acos Acosh Asin Asinh Atanh BandedTriangularSolve BesselI0 BesselI0e BesselI1 BesselI1e BesselJ0 BesselJ1
BesselK0 BesselK0e BesselK1 BesselK1e BesselY0 BesselY1 Betainc BlockLSTM BlockLSTMV2 CTCLoss CTCLossV2
Cross CudnnRNN CudnnRNNV2 CudnnRNNV3 Dawsn DecodeCSV DecodeCompressed DecodeJSONExample DecodeProtoV2
DenseCountSparseOutput DeserializeManySparse DeserializeSparse Digamma DrawBoundingBoxes DrawBoundingBoxesV2
EagerPyFunc EditDistance Eig EncodeProto Erfc Erfinv Expint ExtractGlimpse ExtractGlimpseV2 ExtractJpegShape
ExtractVolumePatches FFTND FractionalAvgPool FractionalMaxPool FresnelCos FresnelSin GRUBlockCell
GenerateBoundingBoxProposals HistogramFixedWidth IFFTND IRFFTND Igamma Igammac IsotonicRegression
LSTMBlockCell LowerBound Lu MatrixLogarithm MatrixSolve MatrixSolveLs MatrixSquareRoot Ndtri
NearestNeighbors NextAfter NthElement ParseTensor Polygamma PyFunc PyFuncStateless RFFTND
RaggedCountSparseOutput RaggedFillEmptyRows ResizeArea ScaleAndTranslate SegmentMaxV2 SegmentMinV2
SegmentProdV2 SegmentSumV2 SelfAdjointEigV2 SerializeManySparse SerializeSparse SetSize SparseConcat
SparseCountSparseOutput SparseDenseCwiseAdd SparseDenseCwiseDiv SparseDenseCwiseMul SparseReduceMax
SparseReduceMaxSparse SparseReduceSumSparse SparseSoftmax SparseSparseMaximum SparseSparseMinimum
SparseSplit SparseTensorDenseAdd Spence StringNGrams StringUpper Svd TridiagonalMatMul TridiagonalSolve
UnicodeScript UnravelIndex Zeta
)";

std::set<std::string, std::less<>> words_of(std::string_view text) {
  std::set<std::string, std::less<>> words;
  std::istringstream stream{std::string(text)};
  for (std::string word; stream >> word;) {
    words.insert(word);
  }
  return words;
}

}  // namespace

bool is_select_op(std::string_view op) {
  static const auto names = words_of(select_ops);
  return names.contains(op);
}

bool is_unconverted_op(std::string_view op) {
  static const auto names = words_of(custom_ops);
  return is_select_op(op) || names.contains(op);
}

}  // namespace tqlint
