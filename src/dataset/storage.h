#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/bytes.h"

namespace tqlint {

class OpenFile;

/// Bytes in memory or in a file, read a piece at a time. Unlike a mapped file, what has been read
/// does not stay resident. Copies share the bytes, and any thread may read.
class Storage {
 public:
  Storage() = default;
  explicit Storage(Bytes bytes) : bytes_(std::move(bytes)), size_(bytes_.size()) {}
  Storage(std::shared_ptr<const OpenFile> file, size_t size) : file_(std::move(file)), size_(size) {}

  size_t size() const { return size_; }

  /// The range, or as much of it as there is.
  Storage part(size_t offset, size_t count) const;
  Bytes read(size_t offset, size_t count) const;

 private:
  Bytes bytes_;
  std::shared_ptr<const OpenFile> file_;
  size_t start_ = 0;
  size_t size_ = 0;
};

/// Opens a file; a pipe is read to its end. Throws Error, naming the file.
Storage open_storage(const std::string& path);

/// Collects bytes: in memory while they are few, then in a temporary file that has no name.
class Spool {
 public:
  /// `name` is the user's file that the bytes come from, for messages.
  explicit Spool(std::string name) : name_(std::move(name)) {}

  void append(std::span<const std::byte> bytes);
  Storage finish() &&;

 private:
  void flush();

  std::string name_;
  std::vector<std::byte> pending_;
  std::shared_ptr<OpenFile> file_;
  size_t size_ = 0;
};

}  // namespace tqlint
