// The layout of DLPack 1.x's structs. Debian's dlpack.h is too old to have the versioned one.
#pragma once

#include <cstdint>

namespace eagerly::python::dlpack {

inline constexpr uint32_t kMajorVersion = 1;
inline constexpr uint32_t kMinorVersion = 0;
inline constexpr int32_t kCpu = 1;
inline constexpr uint64_t kReadOnly = 1;
inline constexpr uint64_t kIsCopied = 2;

enum TypeCode : uint8_t { kInt = 0, kUInt = 1, kFloat = 2, kBFloat = 4, kComplex = 5, kBool = 6 };

struct Array {
  void* data;
  int32_t device_type;
  int32_t device_index;
  int32_t rank;
  uint8_t type_code;
  uint8_t bits;
  uint16_t lanes;
  const int64_t* shape;
  const int64_t* strides;  // in elements; null stands for row-major
  uint64_t byte_offset;
};

// Whoever takes one from its capsule renames the capsule, and must call the deleter, if any, when done.
struct Legacy {
  static constexpr const char* kName = "dltensor";
  static constexpr const char* kUsedName = "used_dltensor";

  Array array;
  void* context;
  void (*deleter)(Legacy* self);
};

struct Versioned {
  static constexpr const char* kName = "dltensor_versioned";
  static constexpr const char* kUsedName = "used_dltensor_versioned";

  uint32_t major;
  uint32_t minor;
  void* context;
  void (*deleter)(Versioned* self);
  uint64_t flags;
  Array array;
};

static_assert(sizeof(void*) != 8 || (sizeof(Array) == 48 && sizeof(Legacy) == 64 && sizeof(Versioned) == 80));

}  // namespace eagerly::python::dlpack
