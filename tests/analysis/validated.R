# python -m tests.analysis.validated | Rscript tests/analysis/validated.R
suppressMessages({library(rms); library(metafor); library(pROC)})
options(digits = 8)
d <- read.csv(file("stdin"))
d$x <- qlogis(d$risk)
print(val.prob(d$risk, d$y, pl = FALSE)[c("C (ROC)", "Brier", "Slope")])
print(coef(glm(y ~ offset(x), binomial, d)))

fit <- lrm(y ~ rcs(x, 5), d)
at <- predict(fit, data.frame(x = qlogis(c(0.05, 0.3, 0.7))), se.fit = TRUE)
print(plogis(at$linear.predictors + outer(at$se.fit, c(0, -1, 1) * qnorm(0.975))))

paired <- roc.test(roc(d$y, d$risk, quiet = TRUE), roc(d$y, d$score, quiet = TRUE))
print(c(paired$estimate, paired$conf.int))

sites <- t(sapply(split(d, d$site), function(s) {
  line <- lrm(y ~ x, s)
  m <- sum(s$y); n <- nrow(s); auc <- as.numeric(auc(s$y, s$risk, quiet = TRUE))
  newcombe <- (1 + (n / 2 - 1) * ((1 - auc) / (2 - auc) + auc / (1 + auc))) / (m * (n - m) * auc * (1 - auc))
  c(qlogis(auc), newcombe, log(m / sum(s$risk)), (1 - m / n) / m, coef(line)[[2]], vcov(line)[2, 2])
}))
print(cbind(plogis(sites[, 1]), exp(sites[, 3]), sites[, 5]))
for (k in 1:3) {
  pooled <- rma(sites[, 2 * k - 1], sites[, 2 * k], method = "REML", test = "adhoc", control = list(threshold = 1e-10))
  found <- predict(pooled, pi.type = "Riley", transf = list(plogis, exp, identity)[[k]])
  print(with(found, c(pred, ci.lb, ci.ub, pi.lb, pi.ub, sqrt(pooled$tau2))))
}
print(sapply(c("rms", "metafor", "pROC"), function(name) format(packageVersion(name))))
