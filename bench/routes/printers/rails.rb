# `ruby rails.rb`, in an application's folder: prints the routes that Rails makes of its `config/routes.rb`.
# The application is not booted. Whatever that file needs of it is a stand-in that answers every call with itself.
require "rails"
require "action_controller/railtie"
require "devise" if File.read("config/routes.rb").include?("devise_for")

module StandIn
  def const_missing(name) = const_set(name, Class.new.extend(StandIn))
  def method_missing(*, **) = self
  def new(*, **) = self
  def call(*) = true
  def matches?(*) = true
  def to_ary = nil
  def to_hash = {}
  def to_str = "stand-in"
end

ENGINES = Dir["*/lib/**/engine.rb"].each { |file| require File.expand_path(file) }

class Application < Rails::Application
  config.root = Dir.pwd
  config.logger = Logger.new(nil)
  config.api_only = Dir["config/application.rb"].any? { |file| File.read(file).match?(/api_only = true/) }
  config.define_singleton_method(:method_missing) { |*| Class.new.extend(StandIn) }
end

# Of a model, Devise needs only the modules that it names.
Dir["app/models/*.rb"].each do |file|
  modules = File.read(file)[/^\s*devise\s+((?::\w+,?\s*)+)/, 1] or next
  model = Object.const_set(File.basename(file, ".rb").camelize, Class.new)
  model.define_singleton_method(:devise) {}
  model.define_singleton_method(:devise_modules) { modules.scan(/\w+/).map(&:to_sym) }
end
if defined?(Devise)
  Devise.secret_key = "unused"
  Devise.define_singleton_method(:configure_warden!) {}
end
Object.define_singleton_method(:const_missing) { |name| Object.const_set(name, Class.new.extend(StandIn)) }
load "config/initializers/inflections.rb" if File.exist?("config/initializers/inflections.rb")

Rails.application.routes.draw_paths << Pathname("config/routes")
Rails.application.routes.disable_clear_and_finalize = true
ENGINES.each { |file| load "#{file.split("/").first}/config/routes.rb" }
load "config/routes.rb"

def print_routes(routes, prefix)
  routes.each do |route|
    path = prefix + route.path.spec.to_s.delete_suffix("(.:format)")
    app = route.app.app
    next print_routes(app.routes.routes, path.chomp("/")) if app.is_a?(Class) && app < Rails::Engine
    # What lies below a mounted Rack application is not Rails's to say.
    next unless route.path.anchored

    verbs = route.verb.empty? ? ["ANY"] : route.verb.split("|")
    verbs.each { |verb| puts "#{verb} #{path.sub(%r{(.)/\z}, '\1')}" }
  end
end

print_routes(Rails.application.routes.routes, "")
