// mm, bmm, matmul and linear, which all reduce to a batch of products.
#include "matmul.h"

#include <algorithm>
#include <array>
#include <limits>

#include "arguments.h"
#include "gemm.h"
#include "parallel.h"
#include "registrar.h"
#include "simd/product.h"
#include "transfer.h"

namespace eagerly::cpu {
namespace {

// The fewest multiplications that are worth a thread.
constexpr int64_t kProductGrain = 1 << 18;
// The smallest product that is worth a library, in multiplications and in its result's shorter side. Below these, the
// library's packing costs more than it saves, and OpenBLAS packs more eagerly than oneDNN.
template <class T>
constexpr int64_t kLibraryWork = std::is_same_v<T, float> ? 1 << 22 : 1 << 25;
template <class T>
constexpr int64_t kLibrarySide = std::is_same_v<T, float> ? 8 : 128;
// Products smaller than this are not even worth rearranging.
constexpr int64_t kTinyWork = 1 << 13;
// Products smaller than this are spread over threads whole, if there is a batch of them.
constexpr int64_t kBatchedWork = 1 << 22;

int64_t saturating_product(int64_t a, int64_t b) {
  int64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? std::numeric_limits<int64_t>::max() : product;
}

template <class T>
int64_t work_of(const Product<T>& product) {
  return saturating_product(product.rows * product.columns, product.depth);
}

template <class T>
bool suits_library(const Product<T>& product) {
  return std::is_floating_point_v<T> && work_of(product) >= kLibraryWork<T> &&
         std::min(product.rows, product.columns) >= kLibrarySide<T>;
}

template <class T>
[[gnu::noinline]] void multiply_large(const eg_context& context, ProductLoop<T> loop, Product<T> product) {
  if constexpr (std::is_floating_point_v<T>) {
    if (suits_library(product) && multiply_by_library(*context.host, product)) return;
  }
  if (product.columns == 1 && product.left.row_stride == 1 && product.bias == nullptr) {
    // Transposed, the long side lies along the vectors.
    product = {1,
               product.rows,
               product.depth,
               {product.right.data, 0, product.right.row_stride},
               {product.left.data, product.left.column_stride, 1},
               nullptr,
               product.result,
               product.rows};
  }
  const bool splits_rows = product.rows >= product.columns;
  const int64_t share = splits_rows ? 16 : 64;
  const int64_t length = splits_rows ? product.rows : product.columns;
  parallel_for(context, divide_up(length, share), work_of(product), kProductGrain, [&](int64_t first, int64_t last) {
    Product<T> part = product;
    const int64_t start = first * share;
    (splits_rows ? part.rows : part.columns) = std::min(length, last * share) - start;
    if (splits_rows) {
      part.left.data += start * part.left.row_stride;
      part.result += start * part.result_stride;
    } else {
      part.right.data += start * part.right.column_stride;
      part.result += start;
      if (part.bias != nullptr) part.bias += start;
    }
    loop(part);
  });
}

template <class T>
void multiply(const eg_context& context, const Product<T>& product) {
  const ProductLoop<T> loop = *static_cast<const ProductLoop<T>*>(context.kernel_data);
  if (work_of(product) < kTinyWork) return loop(product);
  multiply_large(context, loop, product);
}

// An operand as elements of type `T`. It is copied if it has another dtype, or if it is large and has no unit stride.
template <class T>
class Factor {
 public:
  // The strides are filled only for a copy.
  Factor(eg_context* context, const eg_tensor& tensor)
      : data_(elements_of<T>(tensor)), rank_(tensor.rank), sizes_(tensor.sizes), strides_(tensor.strides) {
    if (tensor.dtype != dtype_of<T>() || (tensor.numel > 1024 && is_scattered())) copy(context, tensor);
  }

  [[nodiscard]] const T* data() const { return data_; }
  [[nodiscard]] int32_t rank() const { return rank_; }
  // Dimensions count from the last, which is 1. Those that are missing are broadcast.
  [[nodiscard]] int64_t size(int32_t back) const { return back > rank_ ? 1 : sizes_[rank_ - back]; }
  [[nodiscard]] int64_t stride(int32_t back) const { return back > rank_ ? 0 : strides_[rank_ - back]; }
  [[nodiscard]] int64_t batch_stride(int32_t back) const { return size(back) == 1 ? 0 : stride(back); }

 private:
  [[nodiscard]] bool is_scattered() const {
    return !(stride(1) == 1 && (size(2) == 1 || stride(2) >= size(1))) && !(stride(2) == 1 && stride(1) >= size(2));
  }

  [[gnu::noinline]] void copy(eg_context* context, const eg_tensor& tensor) {
    data_ = static_cast<const T*>(dense_copy(context, tensor, dtype_of<T>()));
    int64_t stride = 1;
    for (int32_t dim = rank_ - 1; dim >= 0; stride *= sizes_[dim--]) dense_strides_[dim] = stride;
    strides_ = dense_strides_.data();
  }

  const T* data_;
  int32_t rank_;
  const int64_t* sizes_;
  const int64_t* strides_;
  std::array<int64_t, EG_MAX_RANK> dense_strides_;
};

// Runs `product`, which describes the first of the batch, for every index of the factors' leading dimensions.
template <class T>
[[gnu::noinline]] void multiply_batch(const eg_context& context, const Factor<T>& left, const Factor<T>& right,
                                      Product<T> product, int64_t result_elements) {
  // Where the right matrix is shared, evenly spaced left matrices are one tall matrix.
  int32_t first_dim = 3;
  for (; first_dim <= left.rank() && right.batch_stride(first_dim) == 0; ++first_dim) {
    if (right.size(first_dim) > left.size(first_dim)) break;
    if (left.size(first_dim) == 1) continue;
    if (product.rows == 1) product.left.row_stride = left.stride(first_dim);
    if (left.stride(first_dim) != product.rows * product.left.row_stride) break;
    product.rows *= left.size(first_dim);
  }
  const int64_t elements = product.rows * product.columns;
  const int64_t batch = result_elements / elements;
  const auto member = [&](int64_t index) {
    Product<T> one = product;
    one.result += index * elements;
    for (int32_t back = first_dim; index != 0; ++back) {
      const int64_t size = std::max(left.size(back), right.size(back));
      one.left.data += index % size * left.batch_stride(back);
      one.right.data += index % size * right.batch_stride(back);
      index /= size;
    }
    return one;
  };
  if (batch == 1 || work_of(product) >= kBatchedWork) {
    for (int64_t index = 0; index < batch; ++index) multiply(context, member(index));
    return;
  }
  const ProductLoop<T> loop = *static_cast<const ProductLoop<T>*>(context.kernel_data);
  parallel_for(context, batch, saturating_product(batch, work_of(product)), kProductGrain,
               [&](int64_t first, int64_t last) {
                 for (int64_t index = first; index < last; ++index) loop(member(index));
               });
}

// With no depth, only the bias is left.
template <class T>
void write_bias(const Product<T>& product, int64_t elements) {
  for (int64_t i = 0; i < elements; ++i) {
    product.result[i] = product.bias == nullptr ? 0 : product.bias[i % product.columns];
  }
}

template <class T, bool kIsLinear>
eg_status product_kernel(eg_context* context, const eg_value* values, int32_t count) {
  const eg_tensor& result = *values[count - 1].as.tensor;
  const Factor<T> left(context, *values[0].as.tensor);
  const Factor<T> right(context, *values[1].as.tensor);
  Product<T> product{left.size(2),
                     1,
                     left.size(1),
                     {left.data(), left.stride(2), left.stride(1)},
                     {right.data(), right.stride(1), 0},
                     nullptr,
                     dense_result<T>(context, result),
                     1};
  if (kIsLinear) {
    product.columns = right.size(2);
    product.right.column_stride = right.stride(2);
    if (values[2].tag == EG_VALUE_TENSOR) {
      const eg_tensor& bias = *values[2].as.tensor;
      if (bias.rank > 1 || bias.numel != product.columns) return EG_DECLINED;
      product.bias = dense_input<T>(context, bias);
      if (product.bias == nullptr) return out_of_memory(context);
    }
  } else if (right.rank() > 1) {
    product.columns = right.size(1);
    product.right = {right.data(), right.stride(2), right.stride(1)};
  }
  product.result_stride = product.columns;

  if (product.result == nullptr) return out_of_memory(context);
  if (product.depth == 0) {
    write_bias(product, result.numel);
  } else if (left.data() == nullptr || right.data() == nullptr) {
    return out_of_memory(context);
  } else if (left.rank() <= 2 && right.rank() <= 2) {
    multiply(*context, product);
  } else {
    multiply_batch(*context, left, right, product, result.numel);
  }
  return finish_result(*context, result, product.result);
}

template <class T>
void register_type(Registrar& registrar, const ProductLoop<T>& loop, uint32_t dtypes) {
  for (const char* op : {"mm", "bmm", "matmul"}) {
    registrar.add(op, "(Tensor, Tensor) -> Tensor", dtypes, product_kernel<T, false>, &loop);
  }
  registrar.add("linear", "(Tensor, Tensor, Tensor?) -> Tensor", dtypes, product_kernel<T, true>, &loop);
}

}  // namespace

template <class T>
void multiply_with_threads(const eg_context& context, ProductLoop<T> loop, const Product<T>& product) {
  multiply_large(context, loop, product);
}
template void multiply_with_threads(const eg_context&, ProductLoop<float>, const Product<float>&);
template void multiply_with_threads(const eg_context&, ProductLoop<double>, const Product<double>&);

void register_products(Registrar& registrar) {
  const ProductLoops& loops = product_loops_for(registrar.target());
  register_type(registrar, loops.floats, kFloatDtypes);
  register_type(registrar, loops.doubles, kDoubleDtypes);
  register_type(registrar, loops.integers, EG_DTYPES_INT);
}

}  // namespace eagerly::cpu
