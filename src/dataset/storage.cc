#include "dataset/storage.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

namespace tqlint {
namespace {

constexpr size_t most_spooled_in_memory = size_t{8} << 20U;

std::string system_message() {
  return std::generic_category().message(errno);
}

}  // namespace

class OpenFile {
 public:
  OpenFile(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}
  OpenFile(const OpenFile&) = delete;
  OpenFile(OpenFile&&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  OpenFile& operator=(OpenFile&&) = delete;
  ~OpenFile() { ::close(descriptor_); }

  void read(size_t offset, std::span<std::byte> into) const {
    while (!into.empty()) {
      const ssize_t done = ::pread(descriptor_, into.data(), into.size(), static_cast<off_t>(offset));
      if (done > 0) {
        into = into.subspan(done);
        offset += done;
      } else if (done == 0) {
        fail("{}: the file became shorter while it was being read", name_);
      } else if (errno != EINTR) {
        fail("{}: {}", name_, system_message());
      }
    }
  }

  void append(std::span<const std::byte> bytes) const {
    while (!bytes.empty()) {
      const ssize_t done = ::write(descriptor_, bytes.data(), bytes.size());
      if (done >= 0) {
        bytes = bytes.subspan(done);
      } else if (errno != EINTR) {
        fail("{}: cannot unpack it into a temporary file: {}; set TMPDIR to a folder with room", name_,
             system_message());
      }
    }
  }

  Storage read_to_end() const {
    Spool spool(name_);
    std::array<std::byte, 65536> buffer{};
    while (const ssize_t done = ::read(descriptor_, buffer.data(), buffer.size())) {
      if (done > 0) {
        spool.append(std::span(buffer).first(done));
      } else if (errno != EINTR) {
        fail("{}: {}", name_, system_message());
      }
    }
    return std::move(spool).finish();
  }

 private:
  int descriptor_;
  std::string name_;
};

Storage Storage::part(size_t offset, size_t count) const {
  Storage result = *this;
  offset = std::min(offset, size_);
  result.start_ += offset;
  result.size_ = std::min(count, size_ - offset);
  return result;
}

Bytes Storage::read(size_t offset, size_t count) const {
  offset = std::min(offset, size_);
  count = std::min(count, size_ - offset);
  if (!file_) {
    return bytes_.slice(start_ + offset, count);
  }
  // A vector would zero what is about to be overwritten.
  const std::shared_ptr<std::byte[]> buffer = std::make_unique_for_overwrite<std::byte[]>(count);
  const std::span view(buffer.get(), count);
  file_->read(start_ + offset, view);
  return {buffer, view};
}

Storage open_storage(const std::string& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) {
    fail("{}: {}", path, system_message());
  }
  const auto file = std::make_shared<const OpenFile>(descriptor, path);
  struct stat status{};
  if (::fstat(descriptor, &status) != 0) {
    fail("{}: {}", path, system_message());
  }
  if (S_ISREG(status.st_mode)) {
    return {file, static_cast<size_t>(status.st_size)};
  }
  if (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)) {
    return file->read_to_end();
  }
  fail("{}: this is a {}, not a file", path, S_ISDIR(status.st_mode) ? "folder" : "device");
}

void Spool::append(std::span<const std::byte> bytes) {
  pending_.insert(pending_.end(), bytes.begin(), bytes.end());
  size_ += bytes.size();
  if (pending_.size() > most_spooled_in_memory) {
    flush();
  }
}

void Spool::flush() {
  if (!file_) {
    std::error_code unusable;
    const std::filesystem::path folder = std::filesystem::temp_directory_path(unusable);
    if (unusable) {
      fail("{}: there is no temporary folder to unpack it into: {}; set TMPDIR", name_, unusable.message());
    }
    std::string path = folder / "tqlint-XXXXXX";
    const int descriptor = ::mkostemp(path.data(), O_CLOEXEC);
    if (descriptor < 0) {
      fail("{}: cannot unpack it into {}: {}; set TMPDIR", name_, folder.string(), system_message());
    }
    ::unlink(path.c_str());
    file_ = std::make_shared<OpenFile>(descriptor, name_);
  }
  file_->append(pending_);
  pending_.clear();
}

Storage Spool::finish() && {
  if (!file_) {
    return Storage(Bytes::of(std::move(pending_)));
  }
  flush();
  return {file_, size_};
}

}  // namespace tqlint
