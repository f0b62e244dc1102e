# pyseer's --wg enet is glmnet's cv.glmnet with alpha = 0.0069 and ten folds, read at lambda.min.
# Rscript time_glmnet.R FOLDER reads X.mtx and rows.csv there, and writes each row's score to scores.csv.
suppressMessages(library(glmnet))
folder <- commandArgs(TRUE)[1]
X <- as(Matrix::readMM(file.path(folder, "X.mtx")), "CsparseMatrix") * 1
rows <- read.csv(file.path(folder, "rows.csv"))
rows[c("score", "seconds", "path_seconds")] <- NA_real_
set.seed(0)
for (fold in unique(rows$fold)) {
  test <- rows$fold == fold
  took <- system.time(model <- cv.glmnet(X[!test, ], rows$y[!test], family = "binomial", alpha = 0.0069))
  path <- system.time(glmnet(X[!test, ], rows$y[!test], family = "binomial", alpha = 0.0069))
  rows$path_seconds[test] <- path[["user.self"]] + path[["sys.self"]]
  rows$score[test] <- predict(model, X[test, , drop = FALSE], s = "lambda.min")
  rows$seconds[test] <- took[["user.self"]] + took[["sys.self"]]
}
write.csv(rows, file.path(folder, "scores.csv"), row.names = FALSE)
