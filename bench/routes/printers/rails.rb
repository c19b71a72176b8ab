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

# What Doorkeeper would declare is not in the application's source.
ActionDispatch::Routing::Mapper.class_eval do
  def use_doorkeeper(**) = nil
  def use_doorkeeper_openid_connect(**) = nil
end

# Versionist's block is a namespace with a path of its own.
ActionDispatch::Routing::Mapper.class_eval do
  def api_version(**options, &) = namespace(options[:module].underscore, as: "version", path: options[:path][:value], &)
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
  modules = File.read(file)[/^\s*devise\s+(:(?:.*,\n)*.*)/, 1] or next
  model = Object.const_set(File.basename(file, ".rb").camelize, Class.new)
  model.define_singleton_method(:devise) {}
  model.define_singleton_method(:unlock_strategy_enabled?) { |_| true }
  model.define_singleton_method(:devise_modules) { modules.scan(/:(\w+able)/).flatten.map(&:to_sym) }
end
if defined?(Devise)
  # OmniAuth's routes depend on the providers that are configured when the application boots.
  ActionDispatch::Routing::Mapper.class_eval { def devise_omniauth_callback(*) = nil }
  Devise.secret_key = "unused"
  Devise.define_singleton_method(:configure_warden!) {}
end
own_name = File.read("config/routes.rb")[/^(\w+)::Application\.routes/, 1]
Object.const_set(own_name, Module.new).const_set(:Application, Application) if own_name
Object.define_singleton_method(:const_missing) { |name| Object.const_set(name, Class.new.extend(StandIn)) }
load "config/initializers/inflections.rb" if File.exist?("config/initializers/inflections.rb")

# A routes file may require a gem only to mount it.
def require(name)
  super
rescue LoadError
  false
end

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
