#pragma once

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <new>
#include <span>
#include <utility>

#include "eagerly/dispatch/pool.h"

namespace eagerly {

// A vector that keeps up to kInline elements in itself and takes further room from the pools.
template <typename T, size_t kInline>
class SmallVector {
 public:
  SmallVector() {}  // NOLINT(modernize-use-equals-default): a defaulted one would zero the buffer in `SmallVector{}`.
  explicit SmallVector(size_t count, const T& value = T()) { resize(count, value); }
  SmallVector(std::initializer_list<T> items) { append(items); }
  explicit SmallVector(std::span<const T> items) { append(items); }
  SmallVector(const SmallVector& other) { append(other); }
  SmallVector(SmallVector&& other) noexcept { take(other); }
  ~SmallVector() { destroy(); }

  SmallVector& operator=(SmallVector other) noexcept {
    destroy();
    data_ = inline_data();
    size_ = 0;
    capacity_ = kInline;
    take(other);
    return *this;
  }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return data_; }
  const T* data() const { return data_; }
  T* begin() { return data_; }
  T* end() { return data_ + size_; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }
  T& operator[](size_t index) { return data_[index]; }
  const T& operator[](size_t index) const { return data_[index]; }
  T& back() { return data_[size_ - 1]; }

  // The arguments must not refer to this vector's own elements.
  template <typename... Args>
  [[gnu::always_inline]] T& emplace_back(Args&&... arguments) {
    T* item = ::new (room_for_one()) T(std::forward<Args>(arguments)...);
    ++size_;
    return *item;
  }
  // Appends what `make` returns, without moving it.
  template <typename Make>
  [[gnu::always_inline]] void emplace_result_of(const Make& make) {
    ::new (room_for_one()) T(make());
    ++size_;
  }
  void push_back(T value) { emplace_back(std::move(value)); }
  void pop_back() { data_[--size_].~T(); }

  template <typename Range>
  [[gnu::always_inline]] void append(const Range& items) {
    const size_t total = size_ + std::size(items);
    if (total > capacity_) [[unlikely]] {
      grow(total > 2 * capacity_ ? total : 2 * capacity_);
    }
    // Through a local pointer, since the compiler must assume that each store changes the members.
    T* next = data_ + size_;
    for (const T& item : items) ::new (static_cast<void*>(next++)) T(item);
    size_ = total;
  }
  void reserve(size_t count) {
    if (count > capacity_) grow(count);
  }
  void resize(size_t count, const T& value = T()) {
    reserve(count);
    while (size_ > count) pop_back();
    T* const end = data_ + count;
    for (T* next = data_ + size_; next < end; ++next) ::new (static_cast<void*>(next)) T(value);
    size_ = count;
  }
  void clear() {
    while (size_ > 0) pop_back();
  }

 private:
  T* inline_data() { return reinterpret_cast<T*>(buffer_); }
  static size_t bytes_for(size_t count) { return count * sizeof(T); }  // NOLINT(bugprone-sizeof-expression)

  [[gnu::always_inline]] void* room_for_one() {
    if (size_ == capacity_) [[unlikely]] {
      grow(2 * capacity_);
    }
    return data_ + size_;
  }

  [[gnu::always_inline]] void destroy() {
    std::destroy_n(data_, size_);
    if (capacity_ != kInline) [[unlikely]] {
      free_block();
    }
  }
  [[gnu::noinline]] void free_block() { pool_free(data_, bytes_for(capacity_), Pooled::kOther); }

  [[gnu::noinline]] void grow(size_t capacity) {
    T* block = static_cast<T*>(pool_allocate(bytes_for(capacity), Pooled::kOther));
    std::uninitialized_move_n(data_, size_, block);
    destroy();
    data_ = block;
    capacity_ = capacity;
  }

  // This vector must be empty and inline.
  void take(SmallVector& other) {
    if (other.capacity_ == kInline) {
      const size_t count = std::exchange(other.size_, 0);
      for (size_t i = 0; i < count; ++i) {
        ::new (static_cast<void*>(inline_data() + i)) T(std::move(other.inline_data()[i]));
        other.inline_data()[i].~T();
      }
      size_ = count;
    } else {
      data_ = std::exchange(other.data_, other.inline_data());
      size_ = std::exchange(other.size_, 0);
      capacity_ = std::exchange(other.capacity_, kInline);
    }
  }

  T* data_ = inline_data();
  size_t size_ = 0;
  size_t capacity_ = kInline;
  alignas(T) std::byte buffer_[kInline * sizeof(T)];  // NOLINT(bugprone-sizeof-expression)
};

// A borrowed list for parameters. Unlike std::span, it can be written as `{1, 2}`.
template <typename T>
class List : public std::span<const T> {
 public:
  using std::span<const T>::span;  // NOLINT(modernize-use-equals-default): this is no constructor body.
  constexpr List() = default;
  constexpr List(std::span<const T> items) : std::span<const T>(items) {}
  constexpr List(std::initializer_list<T> items) : std::span<const T>(items.begin(), items.size()) {}
};

}  // namespace eagerly
