#pragma once

#include <optional>
#include <span>
#include <string>

#include "extract/extract.h"
#include "options/settings.h"
#include "report/report.h"

namespace tqlint {

/// Where `--inputs` and `--outputs` cut a float model. Nothing if neither is given.
std::optional<Cut> requested_cut(const Settings& settings, const Model& model);

/// Makes the body the model that is quantized, and drops the findings about the other pieces.
void keep_body(const Pieces& pieces, Subject& subject, std::vector<Finding>& findings);

/// Whether some of these sources are for an input that the cut made, and not for the whole model's.
bool feeds_the_body(const Pieces& pieces, std::span<const Named<std::string>> sources);

/// The whole model's samples as the body gets them, with the head run on demand. Throws Error.
Samples samples_of_body(const Pieces& pieces, const Samples& whole);

/// Says what was left out.
std::string cut_remark(const Pieces& pieces);

/// Writes the files of `--save-head` and `--save-tail`. `check_pieces_exist` is for before the work is done.
void check_pieces_exist(const Settings& settings, const Pieces* pieces);
void save_pieces(const Settings& settings, const Pieces& pieces, Report& report);

}  // namespace tqlint
